import Foundation

extension Profile {
    static let indexName = "index.json"

    /// Reads a `.fsm` file and checks every photo in it. A damaged file is refused and left as it is.
    public init(contentsOf url: URL) throws {
        try self.init(file: readFile(url, atMost: Limits.profileBytes), named: url.lastPathComponent)
    }

    /// Nil if there is no such file.
    static func existing(at url: URL) throws -> Profile? {
        FileManager.default.fileExists(atPath: url.path) ? try Profile(contentsOf: url) : nil
    }

    init(file: Data, named name: String) throws {
        try explaining(.damagedProfile, "\(name) is damaged or is not a profile") {
            entries = try Zip.read(file)
            try readIndex(named: name)
            for copy in index.copies { try check(copy) }
        }
    }

    /// Reads what is left of a damaged profile, and counts the photos that are lost. The file is not changed.
    ///
    /// If the index is lost, so are the names. The photos then come back as one object, "Recovered photos".
    public static func recover(from url: URL) throws -> (profile: Profile, lostPhotos: Int) {
        var profile = Profile()
        profile.entries = Zip.salvage(try readFile(url, atMost: Limits.profileBytes))
        do {
            try profile.readIndex(named: url.lastPathComponent)
        } catch let error as FewShotError where error.kind == .unsupported || error.kind == .tooLarge {
            throw error
        } catch {
            profile.index = ProfileIndex()
            profile.index.objects = [.init(id: newID(), name: "Recovered photos", photos: profile.unlistedCopies)]
        }
        let copies = profile.index.copies
        let lost = Set(copies.filter { (try? profile.check($0)) == nil }.map(\.file))
        guard lost.count < copies.count else {
            throw FewShotError(.damagedProfile, "No photo can be recovered from \(url.lastPathComponent).")
        }
        for file in lost { profile.entries[file] = nil }
        for row in profile.index.objects.indices {
            profile.index.objects[row].photos.removeAll { lost.contains($0.file) }
        }
        profile.index.objects.removeAll { $0.photos.isEmpty }
        profile.index.none.removeAll { lost.contains($0.file) }
        profile.dropState()
        return (profile, lost.count)
    }

    /// Writes a `.fsm` file. Whatever happens, `url` holds the old file or the new one, whole.
    ///
    /// Only a sound profile is replaced. One that is damaged, or is from a newer version, must be moved away first.
    public func save(to url: URL) throws {
        if try Profile.existing(at: url) == self { return }
        let json = try explaining(.file, "Cannot write \(url.path)") { try encodeJSON(index) }
        guard json.count <= Limits.jsonBytes else {
            throw FewShotError(.tooLarge, "The profile's index would pass the limit of 32 MiB.")
        }
        // The index goes first, so that a file whose end is cut off still has its names.
        let ordered = [(Profile.indexName, Zip.Entry(json))] + entries.sorted { $0.key < $1.key }.map { ($0, $1) }
        try writeAtomically(to: url) { try Zip.write(ordered, to: $0) }
    }

    private mutating func readIndex(named name: String) throws {
        guard let entry = entries.removeValue(forKey: Profile.indexName) else { throw Malformed("it has no index.") }
        guard entry.size <= Limits.jsonBytes else {
            throw FewShotError(.tooLarge, "The index of \(name) is larger than the limit of 32 MiB.")
        }
        guard entry.isIntact else { throw Malformed("its index is corrupt.") }
        index = try decodeDocument(Data(entry.data), kind: ProfileIndex.kind, named: name)
        let copies = index.copies
        try Profile.checkCounts(objects: index.objects.count, photos: copies.count)
        for (row, object) in index.objects.enumerated() {
            do {
                index.objects[row].name = try Profile.storedName(object.name, ifTooLong: .tooLarge)
            } catch let error as FewShotError where error.kind != .tooLarge {
                throw Malformed("the name of object \(row + 1) is not valid.")
            }
        }
        let ids = index.objects.map(\.id) + copies.map(\.id) + copies.compactMap(\.recording)
        if let id = ids.first(where: { !isID($0) }) {
            throw Malformed("the id \(String(id.prefix(40)).debugDescription) is not 32 hex digits.")
        }
        let files = copies.map(\.file) + [index.state?.file ?? Profile.stateName]
        if let path = files.first(where: { !isContained($0) }) {
            throw Malformed("the path \(path.debugDescription) points outside it.")
        }
        let unique: [String: [String]] = [
            "name": index.objects.map(\.name), "object id": index.objects.map(\.id), "photo id": copies.map(\.id),
            "file": files + [Profile.indexName],
        ]
        for (what, values) in unique where Set(values).count < values.count {
            throw Malformed("its index holds the same \(what) twice.")
        }
    }

    private func check(_ copy: ProfileIndex.Copy) throws {
        guard let entry = entries[copy.file] else { throw Malformed("\(copy.file.debugDescription) is missing.") }
        guard entry.size <= Limits.photoBytes else {
            throw FewShotError(.tooLarge, "\(copy.file) in the profile is larger than the limit of 16 MiB.")
        }
        let data = entry.data
        guard sha256(data) == copy.sha256, crc32(data) == entry.crc else { throw Malformed("\(copy.file) is corrupt.") }
        guard let image = try? ImageFile(data) else { throw Malformed("\(copy.file) is not a JPEG or a PNG.") }
        guard max(image.width, image.height) <= Limits.copyLongSide else {
            throw FewShotError(.tooLarge, "\(copy.file) in the profile has a side of more than 2,048 pixels.")
        }
        guard image.width == copy.width, image.height == copy.height else {
            throw Malformed("\(copy.file) is not of the size that the index states.")
        }
    }

    private var unlistedCopies: [ProfileIndex.Copy] {
        entries.sorted { $0.key < $1.key }.prefix(Limits.photos).compactMap { file, entry in
            guard file.hasPrefix("photos/"), let image = try? ImageFile(entry.data) else { return nil }
            return .init(
                id: newID(), file: file, sha256: sha256(entry.data), width: image.width, height: image.height,
                recording: nil)
        }
    }
}
