import Foundation

/// Turns photos into the bytes of their stored copies, and back. On Apple's systems this is Image I/O.
protocol ImageCodec: Sendable {
    func decode(_ data: Data) throws -> Photo
    func encode(_ photo: Photo, as format: ImageFile.Format) throws -> Data
}

extension ImageCodec {
    /// For a file from the user. A JPEG that lacks only its end marker is read, and half a picture is refused.
    func decodeWhole(_ data: Data) throws -> Photo {
        switch Ending(of: data) {
        case .marked:
            do {
                return try decode(data)
            } catch let error as FewShotError where error.kind == .tooLarge {
                throw error
            } catch {
                throw UnreadFormat(data)?.refusal ?? error
            }
        case .unmarked:
            let photo = try decode(data + Ending.jpegEnd)
            if photo == (try? decode(data + Ending.moreOfAScan + Ending.jpegEnd)) { return photo }
        case .cut:
            break
        }
        throw FewShotError(.unreadablePhoto, "The picture is cut short.")
    }

    func read(_ url: URL) throws -> Photo {
        let data = try readFile(url)
        do {
            return try decodeWhole(data)
        } catch {
            let kind = (error as? FewShotError)?.kind ?? .unreadablePhoto
            throw FewShotError(kind, "\(url.lastPathComponent): \(error.localizedDescription)")
        }
    }
}

/// The container of a stored copy, read without decoding its pixels.
struct ImageFile {
    /// The raw value is the file extension.
    enum Format: String {
        case jpeg = "jpg"
        case png
    }

    let format: Format
    private(set) var width = 0
    private(set) var height = 0
    /// The parts that hold the picture. The others are metadata, which Image I/O adds unasked.
    private var parts: [Data] = []

    var withoutMetadata: Data { parts.reduce(into: Data()) { $0.append($1) } }

    init(_ data: Data) throws {
        if data.starts(with: [0x89, 0x50, 0x4E, 0x47, 0x0D, 0x0A, 0x1A, 0x0A]) {
            format = .png
            try readChunks(of: data)
        } else if data.starts(with: [0xFF, 0xD8]) {
            format = .jpeg
            try readSegments(of: data)
        } else {
            throw Malformed("it is neither a JPEG nor a PNG.")
        }
        guard width > 0, height > 0 else { throw Malformed("it has no pixels.") }
    }

    private mutating func readChunks(of data: Data) throws {
        parts = [data.prefix(8)]
        var (position, type) = (8, "")
        while type != "IEND" {
            let chunk = try data.slice(at: position, count: 12 + data.bigEndian(at: position, bytes: 4))
            type = String(decoding: try chunk.slice(at: 4, count: 4), as: UTF8.self)
            if type == "IHDR" {
                width = max(width, try chunk.bigEndian(at: 8, bytes: 4))
                height = max(height, try chunk.bigEndian(at: 12, bytes: 4))
            }
            if ["IHDR", "PLTE", "IDAT", "IEND"].contains(type) { parts.append(chunk) }
            position += chunk.count
        }
    }

    private mutating func readSegments(of data: Data) throws {
        parts = [data.prefix(2)]
        var position = 2
        while true {
            let marker = try data.bigEndian(at: position, bytes: 2)
            guard marker > 0xFF00 else { throw Malformed("its JPEG segments are broken.") }
            if marker == 0xFFDA { break }  // start of scan: the rest is pixels
            if marker == 0xFFFF {  // a fill byte
                position += 1
                continue
            }
            let segment = try data.slice(at: position, count: 2 + data.bigEndian(at: position + 2, bytes: 2))
            if (0xFFC0...0xFFC2).contains(marker) {  // start of frame
                height = max(height, try segment.bigEndian(at: 5, bytes: 2))
                width = max(width, try segment.bigEndian(at: 7, bytes: 2))
            }
            // APP0 (JFIF) and APP14 (Adobe) say how colours are coded.
            if marker <= 0xFFE0 || marker == 0xFFEE { parts.append(segment) }
            position += segment.count
        }
        parts.append(data.dropFirst(position))
    }
}
