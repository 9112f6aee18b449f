import Foundation

/// The formats that only some systems decode. A failure to read one is not damage.
enum UnreadFormat: String {
    case rawPhoto
    case jpegXl

    /// Each is some bytes, and where in the file they lie.
    private static let rawMarks = [
        ("IIRO", 0), ("IIRS", 0), ("MMOR", 0), ("IIU\0", 0), ("FUJIFILMCCD-RAW", 0), ("FOVb", 0), ("\0MRM", 0),
        ("ftypcrx ", 4), ("HEAPCCDR", 6), ("CR\u{2}\0", 8),
    ]
    /// The photometric codes of a colour filter array, and of linear raw.
    private static let sensorData = [32803, 34892]

    private enum Tag: Int {
        case subfileType = 254
        case photometric = 262
        case subDirectories = 330
        case dngVersion = 50706
    }

    init?(_ file: Data) {
        let isMarkedRaw = Self.rawMarks.contains { mark, place in file.dropFirst(place).starts(with: mark.utf8) }
        if file.starts(with: [0xFF, 0x0A]) || file.starts(with: "\0\0\0\u{C}JXL ".utf8) {
            self = .jpegXl
        } else if isMarkedRaw || (try? Self.isRawTIFF(file)) == true {
            self = .rawPhoto
        } else {
            return nil
        }
    }

    var refusal: FewShotError {
        switch self {
        case .rawPhoto:
            FewShotError(.unreadablePhoto, "This is a camera's raw file, such as a DNG. Export it as a JPEG.")
        case .jpegXl:
            FewShotError(.unreadablePhoto, "This system cannot read JPEG XL. Convert it to JPEG or PNG.")
        }
    }

    private static func isRawTIFF(_ file: Data) throws -> Bool {
        let isLittle = file.starts(with: "II*\0".utf8)
        guard isLittle || file.starts(with: "MM\0*".utf8) else { return false }
        func number(_ place: Int, _ bytes: Int) throws -> Int {
            try isLittle ? file.littleEndian(at: place, bytes: bytes) : file.bigEndian(at: place, bytes: bytes)
        }
        let start = try number(4, 4)
        var tags: [Tag: Int] = [:]
        for row in try 0..<number(start, 2) {
            let place = start + 2 + 12 * row
            guard let tag = Tag(rawValue: try number(place, 2)) else { continue }
            let isShort = try number(place + 2, 2) == 3
            tags[tag] = try number(place + 8, isShort ? 2 : 4)
        }
        let isPreview = tags[.subfileType, default: 0] & 1 == 1 && tags[.subDirectories] != nil
        return isPreview || tags[.dngVersion] != nil || sensorData.contains(tags[.photometric, default: 0])
    }
}
