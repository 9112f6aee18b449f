import Foundation

/// What a person has taught: their objects and a copy of each photo. It is the content of a `.fsm` file.
///
/// A profile is a value. Keep one from before a change and give it to `Recognizer.load(_:progress:)` to undo
/// the change.
public struct Profile: Equatable, Sendable {
    public struct Object: Identifiable, Equatable, Sendable {
        /// Stays the same when the object is renamed.
        public let id: String
        public let name: String
        public let photos: [StoredPhoto]
    }

    public struct StoredPhoto: Identifiable, Equatable, Sendable {
        public let id: String
        let entry: Zip.Entry?

        /// The copy as a JPEG or a PNG, with no metadata.
        public var data: Data { entry?.data ?? Data() }
    }

    var index = ProfileIndex()
    /// Every zip entry but the index, those that the index does not name included.
    var entries: [String: Zip.Entry] = [:]

    /// An empty profile.
    public init() {}

    /// The objects, in the order in which they were first taught.
    public var objects: [Object] {
        index.objects.map { Object(id: $0.id, name: $0.name, photos: $0.photos.map(stored)) }
    }

    /// The photos that show none of the objects.
    public var nonePhotos: [StoredPhoto] { index.none.map(stored) }

    /// The form in which a new name is stored. Throws if it is blank, too long or holds a control character.
    public static func validName(_ name: String) throws -> String {
        let clean = try storedName(name)
        guard !clean.unicodeScalars.allSatisfy(isBlank) else {
            throw FewShotError(.invalidInput, "An object needs a name.")
        }
        return clean
    }

    private static func isBlank(_ scalar: Unicode.Scalar) -> Bool {
        let properties = scalar.properties
        let isBlankBraille = scalar == "\u{2800}"
        return properties.isWhitespace || properties.generalCategory == .format
            || properties.isDefaultIgnorableCodePoint || isBlankBraille
    }

    /// The name of an object that is already in a profile. It may be invisible, since the first release allowed that.
    static func storedName(_ name: String, ifTooLong: FewShotError.Kind = .invalidInput) throws -> String {
        // Not `CharacterSet.whitespaces`, which takes the zero-width space too. The other runtimes keep that.
        var scalars = name.precomposedStringWithCanonicalMapping.unicodeScalars.drop { $0.properties.isWhitespace }
        while scalars.last?.properties.isWhitespace == true { scalars.removeLast() }
        let clean = String(scalars)
        guard !clean.isEmpty else { throw FewShotError(.invalidInput, "An object needs a name.") }
        guard clean.unicodeScalars.count <= Limits.nameLength else {
            throw FewShotError(ifTooLong, "A name may have at most \(Limits.nameLength) characters.")
        }
        guard !clean.unicodeScalars.contains(where: { $0.properties.generalCategory == .control }) else {
            throw FewShotError(.invalidInput, "The name \(clean.debugDescription) holds a control character.")
        }
        return clean
    }

    private func stored(_ copy: ProfileIndex.Copy) -> StoredPhoto {
        StoredPhoto(id: copy.id, entry: entries[copy.file])
    }

    func data(of copy: ProfileIndex.Copy) -> Data { entries[copy.file]?.data ?? Data() }
}

// MARK: Changes

/// These leave the adapted state out of date. `Recognizer.load(_:progress:)` then replaces it.
extension Profile {
    /// Adds copies to the object `name`, or to "none of these" for nil, leaving out those that it has already.
    mutating func add(_ copies: [PhotoCopy], to name: String?, recording: String?) throws {
        let name = try name.map(Profile.validName)
        let row = index.objects.firstIndex { $0.name == name }
        var known = Set((name == nil ? index.none : row.map { index.objects[$0].photos } ?? []).map(\.sha256))
        let fresh = copies.filter { known.insert($0.sha256).inserted }
        guard !fresh.isEmpty else { return }
        try Profile.checkCounts(
            objects: index.objects.count + (name != nil && row == nil ? 1 : 0),
            photos: index.copies.count + fresh.count)

        var records: [ProfileIndex.Copy] = []
        for copy in fresh {
            let id = newID()
            let file = "photos/\(id).\(copy.format.rawValue)"
            entries[file] = Zip.Entry(copy.data)
            records.append(
                .init(
                    id: id, file: file, sha256: copy.sha256, width: copy.width, height: copy.height,
                    recording: recording))
        }
        if let row {
            index.objects[row].photos += records
        } else if let name {
            index.objects.append(.init(id: newID(), name: name, photos: records))
        } else {
            index.none += records
        }
    }

    mutating func rename(_ name: String, to newName: String) throws {
        let (row, newName) = (try self.row(named: name), try Profile.validName(newName))
        guard index.objects[row].name == newName || !index.objects.contains(where: { $0.name == newName }) else {
            throw FewShotError(.invalidInput, "Another object is already named \(newName).")
        }
        index.objects[row].name = newName
    }

    mutating func removeObject(named name: String) throws {
        let photos = index.objects.remove(at: try row(named: name)).photos
        for copy in photos { entries[copy.file] = nil }
    }

    /// An object goes with its last photo.
    mutating func removePhoto(id: String) throws {
        guard let copy = index.copies.first(where: { $0.id == id }) else {
            throw FewShotError(.notFound, "The profile has no photo with the id \(id).")
        }
        entries[copy.file] = nil
        index.none.removeAll { $0.id == id }
        if let row = index.objects.firstIndex(where: { $0.photos.contains { $0.id == id } }) {
            index.objects[row].photos.removeAll { $0.id == id }
            if index.objects[row].photos.isEmpty { index.objects.remove(at: row) }
        }
    }

    static func checkCounts(objects: Int, photos: Int) throws {
        guard objects <= Limits.objects, photos <= Limits.photos else {
            throw FewShotError(
                .tooLarge, "A profile holds at most 10,000 objects and 50,000 photos, not \(objects) and \(photos).")
        }
    }

    func row(named name: String) throws -> Int {
        let name = try Profile.storedName(name)
        guard let row = index.objects.firstIndex(where: { $0.name == name }) else {
            throw FewShotError(.notFound, "No object is named \(name).")
        }
        return row
    }
}
