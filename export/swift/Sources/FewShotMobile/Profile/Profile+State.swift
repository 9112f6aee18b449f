import Foundation

/// What teaching computes. Predicting is a function of the bundle, this and one photo.
struct Adaptation: Sendable {
    /// The id of the object of each row of the head.
    let objects: [String]
    /// Nil if the bundle has no adapter.
    let film: Tensor?
    let head: [String: Tensor]
    /// Empty if the bundle has no finder.
    let finder: [String: Tensor]
    /// Empty if the bundle has no judge.
    var gallery: [String: Tensor] = [:]
}

/// The adapted state as a cache of the photos (docs/specifications/formats.md).
extension Profile {
    static let stateName = "state.safetensors"
    private static let headPrefix = "head."
    private static let finderPrefix = "finder."
    private static let galleryPrefix = "gallery."

    /// The objects that have photos, and every photo with its object's row (-1 for none), in the order of teaching.
    var lesson: (objects: [String], photos: [(copy: ProfileIndex.Copy, label: Int)]) {
        let objects = index.objects.filter { !$0.photos.isEmpty }
            .sorted { $0.name.utf8.lexicographicallyPrecedes($1.name.utf8) }
        let groups = objects.enumerated().map { ($1.photos, $0) } + [(index.none, -1)]
        let photos = groups.flatMap { copies, label in copies.sorted { $0.sha256 < $1.sha256 }.map { ($0, label) } }
        return (objects.map(\.id), photos)
    }

    var photosHash: String {
        let lines =
            index.objects.flatMap { object in object.photos.map { "\(object.id) \($0.sha256)\n" } }
            + index.none.map { "none \($0.sha256)\n" }
        return sha256(Data(lines.sorted().joined().utf8))
    }

    /// The stored state, if it is whole and was computed from these photos by the bundle with this hash.
    func adaptation(forBundle bundle: String) -> Adaptation? {
        guard let state = index.state, state.bundle == bundle, state.photos == photosHash,
            state.objects.sorted() == lesson.objects.sorted(),
            let entry = entries[state.file], !entry.growsTooMuch, sha256(entry.data) == state.sha256, entry.isIntact,
            let file = try? Safetensors(entry.data)
        else { return nil }
        var head: [String: Tensor] = [:]
        for name in file.items.keys where name.hasPrefix(Profile.headPrefix) {
            guard let tensor = try? file.tensor(name) else { return nil }
            head[String(name.dropFirst(Profile.headPrefix.count))] = tensor
        }
        let finder = try? file.tensors(FinderState.tensorNames, prefix: Profile.finderPrefix)
        let gallery = try? file.tensors(Gallery.tensorNames, prefix: Profile.galleryPrefix)
        return Adaptation(
            objects: state.objects, film: try? file.tensor("film"), head: head, finder: finder ?? [:],
            gallery: gallery ?? [:])
    }

    /// Replaces the state. Nil, for a profile with no objects, only removes it.
    mutating func store(_ adaptation: Adaptation?, bundle: String, model: String) throws {
        let unknown = index.state?.unknown ?? [:]
        dropState()
        guard let adaptation else { return }
        var tensors: [String: Tensor] = [:]
        tensors["film"] = adaptation.film
        for (name, tensor) in adaptation.head { tensors[Profile.headPrefix + name] = tensor }
        for (name, tensor) in adaptation.finder { tensors[Profile.finderPrefix + name] = tensor }
        for (name, tensor) in adaptation.gallery { tensors[Profile.galleryPrefix + name] = tensor }
        let data = try Safetensors.encode(tensors)
        let file = entries[Profile.stateName] == nil ? Profile.stateName : "\(newID()).safetensors"
        entries[file] = Zip.Entry(data)
        index.state = .init(
            file: file, sha256: sha256(data), bundle: bundle, photos: photosHash, objects: adaptation.objects,
            unknown: unknown)
        index.model = .init(name: model, path: nil, unknown: index.model?.unknown ?? [:])
    }

    /// The state is computed from the photos, so it must not outlive one that is forgotten.
    mutating func dropState() {
        if let file = index.state?.file { entries[file] = nil }
        if !index.copies.contains(where: { $0.file == Profile.stateName }) { entries[Profile.stateName] = nil }
        index.state = nil
        index.refined = false
    }
}
