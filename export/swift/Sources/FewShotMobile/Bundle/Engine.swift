import Foundation

/// A bundle's graphs and head, wired as docs/specifications/formats.md describes. It holds nothing of any task but caches.
final class Engine {
    let graphs: LoadedGraphs
    let adapter: Adapter
    let head: any Head
    let codec: any ImageCodec
    /// Nil if the bundle has no finder.
    let finderGraphs: FinderGraphs?
    /// The head, as the judge reads it. Nil if the bundle has no judge.
    let witness: (any WitnessHead)?
    private let viewMaker: ViewMaker?
    /// By the hash of a photo's copy. Neither depends on the task, so adding an object does not repeat them.
    private var embeddings: [String: Tensor] = [:]
    private var trunkOutputs: [String: [String: Tensor]] = [:]
    private let trunkCapacity: Int

    init(folder: BundleFolder, loader: any GraphLoader, codec: any ImageCodec, cacheBytes: Int = 96 << 20) throws {
        let graphs = LoadedGraphs(folder: folder, loader: loader)
        self.graphs = graphs
        self.codec = codec
        adapter = Adapter(graphs: graphs)
        head = try folder.manifest.makeHead(run: graphs.run)
        witness = folder.manifest.hasJudge ? head as? any WitnessHead : nil
        finderGraphs = try folder.manifest.finderPlan().map {
            FinderGraphs(plan: $0, trunk: { try graphs.named("trunk")(photo: $0) }, run: graphs.run)
        }
        viewMaker = finderGraphs.map(ViewMaker.init)
        let values = try folder.manifest.graph("trunk").outputs.reduce(0) { $0 + (elementCount($1.shape) ?? 0) }
        trunkCapacity = cacheBytes / max(1, values * MemoryLayout<Float>.size)
    }

    var folder: BundleFolder { graphs.folder }

    /// Nil if the bundle has no graph for fine-tuning.
    func tuner() throws -> Tuner? {
        folder.manifest.graphs[Tuner.graphName] == nil ? nil : try Tuner(graphs.named(Tuner.graphName))
    }

    func prepared(_ photo: Photo) -> Photo {
        photo.resized(width: folder.manifest.photo.size, height: folder.manifest.photo.size)
    }

    /// For a whole photo, which a bundle that has a finder sees levelled.
    func trunk(_ photo: Photo) throws -> [String: Tensor] {
        try plainTrunk(finderGraphs == nil ? photo : prepared(photo).levelled)
    }

    func plainTrunk(_ photo: Photo) throws -> [String: Tensor] {
        try graphs.named("trunk")(photo: prepared(photo))
    }

    func features(_ maps: [String: Tensor], film: Tensor?) throws -> [String: Tensor] {
        var inputs = maps
        inputs["film"] = film
        return try graphs.named("classifier")(inputs)
    }

    /// Learns a profile from its photos. Nil if it has no objects.
    func adapt(to profile: Profile, progress: (Double) -> Void) throws -> Adaptation? {
        let (objects, photos) = profile.lesson
        let present = Set(photos.map(\.copy.sha256))
        embeddings = embeddings.filter { present.contains($0.key) }
        trunkOutputs = trunkOutputs.filter { present.contains($0.key) }
        viewMaker?.keep(only: present)
        guard !objects.isEmpty else { return nil }

        let rows = viewMaker?.rows(of: teachingPhotos(of: profile)) ?? []
        let shown = photos.filter { $0.label >= 0 }.map(\.copy)
        let firstPass = adapter.kind == .absent ? 0 : shown.count
        let headSteps = firstPass + photos.count + 1
        let steps = Double(headSteps + (viewMaker?.cropCount(of: rows) ?? 0))
        let film = try adapter.film(photos: shown.count) { place in
            let maps = try self.maps(of: shown[place], in: profile)
            progress(Double(place + 1) / steps)
            return maps
        } embedding: { place in
            let copy = shown[place]
            let embedding = try embeddings[copy.sha256] ?? adapter.embedding(maps(of: copy, in: profile))
            embeddings[copy.sha256] = embedding
            progress(Double(place + 1) / steps)
            return embedding
        }
        let store = try features(of: profile, film: film) { progress(Double(firstPass + $0) / steps) }
        let state = try head.fit(labels: photos.map(\.label), outputs: store.outputs)
        let finder = try viewMaker?.state(of: rows) { progress(Double(headSteps + $0 - 1) / steps) }
        var adaptation = Adaptation(objects: objects, film: film, head: state, finder: finder?.tensors ?? [:])
        if let finder, witness != nil { adaptation.gallery = try Gallery.fit(finder, objects: objects.count) }
        return adaptation
    }

    /// The classifier's outputs for the photos of `profile.lesson`. `done` is told how many are finished.
    func features(of profile: Profile, film: Tensor?, done: (Int) -> Void) throws -> FeatureStore {
        let store = FeatureStore()
        for (step, photo) in profile.lesson.photos.enumerated() {
            try store.append(features(maps(of: photo.copy, in: profile), film: film))
            done(step + 1)
        }
        return store
    }

    /// Whether a stored state has the tensors that this bundle reads.
    func accepts(_ adaptation: Adaptation, nonePhotos: Int) -> Bool {
        if let wanted = folder.manifest.graphs["classifier"]?.inputs.first(where: { $0.name == "film" }) {
            guard let film = adaptation.film, film.values.count == elementCount(wanted.shape), film.isPlausible
            else { return false }
        }
        let objects = adaptation.objects.count
        if finderGraphs != nil {
            guard let finder = finderState(in: adaptation, nonePhotos: nonePhotos),
                witness == nil || Gallery.accepts(adaptation.gallery, finder: finder, objects: objects)
            else { return false }
        }
        return objects > 0 && head.canScore(from: adaptation.head, objects: objects, nonePhotos: nonePhotos)
    }

    /// Nil if the bundle has no finder, or the state does not fit it.
    func finderState(in adaptation: Adaptation, nonePhotos: Int) -> FinderState? {
        finderGraphs.flatMap {
            FinderState(adaptation.finder, objects: adaptation.objects.count, nonePhotos: nonePhotos, plan: $0.plan)
        }
    }

    /// Nil if the bundle has no judge. `adaptation` is one that `adapt` gave, or that `accepts` has passed.
    func namer(for adaptation: Adaptation, finder: FinderState) -> Namer? {
        guard let finderGraphs, let witness else { return nil }
        return Namer(graphs: finderGraphs, head: witness, adaptation: adaptation, finder: finder)
    }

    func decode(_ copy: ProfileIndex.Copy, in profile: Profile) throws -> Photo {
        guard let photo = try? codec.decode(profile.data(of: copy)) else {
            throw FewShotError(.damagedProfile, "\(copy.file) in the profile cannot be decoded.")
        }
        return photo
    }

    private func teachingPhotos(of profile: Profile) -> [ViewMaker.TeachingPhoto] {
        profile.lesson.photos.map { copy, label in
            .init(
                key: copy.sha256, label: label, read: { try self.decode(copy, in: profile) },
                maps: { try self.maps(of: copy, in: profile) })
        }
    }

    /// Teaching goes through all the photos in turn, so keeping the first that fit beats evicting the oldest.
    private func maps(of copy: ProfileIndex.Copy, in profile: Profile) throws -> [String: Tensor] {
        if let maps = trunkOutputs[copy.sha256] { return maps }
        let maps = try trunk(decode(copy, in: profile))
        if trunkOutputs.count < trunkCapacity { trunkOutputs[copy.sha256] = maps }
        return maps
    }
}
