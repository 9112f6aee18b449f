import Foundation

/// A recogniser that a person teaches their own objects, on the device and with no gradient step.
///
/// Calls run one at a time on a queue of its own. A call that throws, or whose task is cancelled, changes nothing.
/// Nothing reaches the disk until `save(to:)`.
public actor Recognizer {
    /// Called off the main thread with the share of the work that is done, from 0 to 1.
    public typealias ProgressHandler = @Sendable (Double) -> Void

    /// What has been taught.
    public private(set) var profile = Profile()
    /// The name of the bundle's model, such as `fast`.
    public nonisolated let modelName: String
    /// Whether the bundle has a finder, which `find` and `follow` need.
    public nonisolated let canFind: Bool

    let engine: Engine
    private var taught: (objects: [String], film: Tensor?, score: Head.Scorer, finder: FinderState?, namer: Namer?)?
    private let executor = QueueExecutor()

    public nonisolated var unownedExecutor: UnownedSerialExecutor { executor.asUnownedSerialExecutor() }

    private init(folder: BundleFolder, loader: any GraphLoader, codec: any ImageCodec) throws {
        modelName = folder.manifest.model.name
        canFind = folder.manifest.finder != nil
        engine = try Engine(folder: folder, loader: loader, codec: codec)
    }

    static func open(
        bundle: URL, profile: URL?, loader: any GraphLoader, codec: any ImageCodec, progress: ProgressHandler? = nil
    ) async throws -> Recognizer {
        let recognizer = try Recognizer(
            folder: BundleFolder(bundle, target: loader.target), loader: loader, codec: codec)
        try await recognizer.start(profile: profile, progress: progress)
        return recognizer
    }

    private func start(profile url: URL?, progress: ProgressHandler?) throws {
        // Before the graphs, so that a damaged profile is reported at once.
        let saved = try url.flatMap(Profile.existing)
        let names = try engine.folder.manifest.coreGraphs()
        for (step, name) in names.enumerated() {
            try Task.checkCancellation()
            _ = try engine.graphs.named(name)
            progress?(Double(step + 1) / Double(2 * names.count))
        }
        try load(saved ?? Profile()) { progress?(0.5 + $0 / 2) }
    }

    // MARK: Teaching

    /// Adds photos to the object `name`, which is made if it is new. A photo that it has already is left out.
    ///
    /// - Parameter oneRecording: Whether the photos are frames of one video.
    public func teach(
        _ name: String, photos: [Photo], oneRecording: Bool = false, progress: ProgressHandler? = nil
    ) throws {
        try add(photos, to: name, recording: oneRecording ? newID() : nil, progress: progress) { $0 }
    }

    /// Teaches from image files, which are decoded one at a time.
    public func teach(_ name: String, files: [URL], progress: ProgressHandler? = nil) throws {
        try add(files, to: name, recording: nil, progress: progress) { try engine.codec.read($0) }
    }

    /// Adds photos that show none of the objects, such as the empty table, so that their like gets no label.
    public func teachNone(photos: [Photo], oneRecording: Bool = false, progress: ProgressHandler? = nil) throws {
        try add(photos, to: nil, recording: oneRecording ? newID() : nil, progress: progress) { $0 }
    }

    /// Removes an object and its photos. Answers are then as if it had never been taught.
    public func forget(_ name: String, progress: ProgressHandler? = nil) throws {
        var changed = profile
        try changed.removeObject(named: name)
        try load(changed, progress: progress)
    }

    /// Removes one photo. An object goes with its last photo.
    public func forgetPhoto(id: String, progress: ProgressHandler? = nil) throws {
        var changed = profile
        try changed.removePhoto(id: id)
        try load(changed, progress: progress)
    }

    public func rename(_ name: String, to newName: String) throws {
        try profile.rename(name, to: newName)
    }

    /// Replaces everything that is taught. A profile from another bundle is relearned from its photos.
    public func load(_ profile: Profile, progress: ProgressHandler? = nil) throws {
        var next = profile
        var learned = storedState(of: profile)
        if learned == nil {
            learned = try engine.adapt(to: next) { progress?($0) }
            try next.store(learned, bundle: engine.folder.hash, model: modelName)
        }
        try Task.checkCancellation()
        self.profile = next
        taught = learned.map { learned in
            let finder = engine.finderState(in: learned, nonePhotos: next.index.none.count)
            let namer = finder.flatMap { engine.namer(for: learned, finder: $0) }
            return (learned.objects, learned.film, engine.head.scorer(for: learned.head), finder, namer)
        }
        progress?(1)
    }

    /// Whether `load` would have to learn this profile from its photos, as after a change of model.
    @_spi(Demo)
    public func mustLearn(_ profile: Profile) -> Bool {
        !profile.lesson.objects.isEmpty && storedState(of: profile) == nil
    }

    /// Nil unless it is what this bundle gives for the profile's photos.
    private func storedState(of profile: Profile) -> Adaptation? {
        guard let stored = profile.adaptation(forBundle: engine.folder.hash) else { return nil }
        return engine.accepts(stored, nonePhotos: profile.index.none.count) ? stored : nil
    }

    /// Says what about an object's photos will cause trouble, and what to do. It takes longer than teaching does.
    public func review(_ name: String, progress: ProgressHandler? = nil) throws -> [Advice] {
        let object = profile.index.objects[try profile.row(named: name)]
        guard let taught, !object.photos.isEmpty else { return [] }
        let advice = try Coach(object: object, profile: profile).advice(engine, film: taught.film) { progress?($0) }
        progress?(1)
        return advice
    }

    /// Writes the profile as a `.fsm` file, as `Profile.save(to:)` does.
    public func save(to url: URL) throws {
        try profile.save(to: url)
    }

    private func add<Source>(
        _ sources: [Source], to name: String?, recording: String?, progress: ProgressHandler?,
        read: (Source) throws -> Photo
    ) throws {
        let name = try name.map(Profile.validName)
        guard !sources.isEmpty else { throw FewShotError(.invalidInput, "Teaching needs at least one photo.") }
        try Profile.checkCounts(objects: 0, photos: sources.count)
        let share = 0.3  // of the progress that making the copies stands for
        var copies: [PhotoCopy] = []
        for source in sources {
            try Task.checkCancellation()
            copies.append(try PhotoCopy(read(source), codec: engine.codec))
            progress?(share * Double(copies.count) / Double(sources.count))
        }
        var changed = profile
        try changed.add(copies, to: name, recording: recording)
        try load(changed) { progress?(1 - (1 - share) * (1 - $0)) }
    }

    // MARK: Recognising

    /// What answers use when they are given none: the one that `fsm calibrate` stored for this model, or else 0.5.
    public var strictness: Double { profile.strictness(forModel: modelName) }

    /// Says which taught object a photo shows, and where.
    ///
    /// A bundle that has a judge also looks closely at up to three places, so give it the photo at its full size.
    ///
    /// - Parameter strictness: The match, from 0 to 1, that the best object needs to become the label. By default,
    ///   the recogniser's own `strictness`.
    public func predict(_ photo: Photo, strictness: Double? = nil) throws -> Prediction {
        let strictness = try checked(strictness)
        guard let taught else { throw FewShotError.nothingTaught }
        if let namer = taught.namer {
            let photo = photo.reduced(toShortSideOfAtLeast: Namer.photoSide)
            return Prediction(try namer.name(photo), names: names(of: taught.objects), strictness: strictness) {
                PhotoQuality(photo)
            }
        }
        let prepared = engine.prepared(photo)
        let features = try engine.features(engine.trunk(prepared), film: taught.film)
        let answer = try taught.score(features)
        let count = taught.objects.count
        guard answer.scores.count == count, answer.match.count == count, [0, 4 * count].contains(answer.boxes.count),
            [0, count].contains(answer.kept.count)
        else { throw FewShotError(.graphFailed, "The head did not give one answer for each of the \(count) objects.") }
        return Prediction(answer, names: names(of: taught.objects), strictness: strictness) {
            PhotoQuality(photo, prepared: prepared)
        }
    }

    /// Every instance of a taught object in a scene whose match reaches the strictness, best first.
    ///
    /// - Parameter names: The objects to seek. By default, all. At a strictness of 0, each has at least its best guess.
    public func find(_ photo: Photo, names: [String]? = nil, strictness: Double? = nil) throws -> [Found] {
        try search(for: names, strictness: strictness).find(in: photo)
    }

    /// As `find`, for a camera's frames.
    public func follow(names: [String]? = nil, strictness: Double? = nil) throws -> Follower {
        Follower(try search(for: names, strictness: strictness), on: self)
    }

    private func search(for asked: [String]?, strictness: Double?) throws -> NamedSearch {
        let strictness = try checked(strictness)
        guard let graphs = engine.finderGraphs else {
            throw FewShotError(
                .unsupported,
                "This bundle of the model \(modelName) can name things, but has no finder. "
                    + "Export the default model with `fsm export --target coreml`.")
        }
        guard let taught, let state = taught.finder else { throw FewShotError.nothingTaught }
        let sought = try Set(asked?.map { profile.index.objects[try profile.row(named: $0)].id } ?? taught.objects)
        let labels = taught.objects.indices.filter { sought.contains(taught.objects[$0]) }
        guard !labels.isEmpty else {
            throw FewShotError(
                .invalidInput, "There is nothing to find. Name an object that has photos, or give nil to seek all.")
        }
        let finder = Finder(graphs: graphs, state: state, labels: labels)
        return NamedSearch(finder: finder, names: names(of: taught.objects), strictness: strictness)
    }

    private func checked(_ asked: Double?) throws -> Double {
        let strictness = asked ?? self.strictness
        guard (0...1).contains(strictness) else {
            throw FewShotError(.invalidInput, "Strictness runs from 0 to 1, so it cannot be \(strictness).")
        }
        return strictness
    }

    private func names(of ids: [String]) -> [String] {
        let names = Dictionary(uniqueKeysWithValues: profile.index.objects.map { ($0.id, $0.name) })
        return ids.map { names[$0] ?? $0 }
    }

    /// Runs the bundle's golden task on this device, and throws if a step disagrees with PyTorch.
    ///
    /// - Returns: The error of each step, by the name of its golden tensor: relative for a graph, absolute for the head.
    @discardableResult
    public func verify() throws -> [String: Double] {
        try Golden(engine.folder).verify(engine)
    }
}

/// Graphs block their thread for a long time, which the shared pool of Swift's tasks must not do.
private final class QueueExecutor: SerialExecutor {
    private let queue = DispatchQueue(label: "FewShotMobile.Recognizer", qos: .userInitiated)

    func enqueue(_ job: consuming ExecutorJob) {
        let job = UnownedJob(job)
        queue.async { job.runSynchronously(on: self.asUnownedSerialExecutor()) }
    }

    func asUnownedSerialExecutor() -> UnownedSerialExecutor {
        UnownedSerialExecutor(ordinary: self)
    }
}
