import Foundation

/// How a JPEG or a PNG ends. A system's decoder may fill in what is missing from one, and say nothing.
enum Ending: String {
    case marked
    /// It has no end marker, and only decoding can tell whether it is whole.
    case unmarked
    case cut

    private enum Marker {
        static let lead: UInt8 = 0xFF
        static let progressiveFrame: UInt8 = 0xC2
        static let restarts: ClosedRange<UInt8> = 0xD0...0xD7
        static let endOfImage: UInt8 = 0xD9
        static let startOfScan: UInt8 = 0xDA
    }

    static let jpegEnd = Data([Marker.lead, Marker.endOfImage])
    private static let noise = Array(stride(from: UInt8(1), to: 255, by: 3))
    /// A decoder that has the whole picture reads no further, so this can change only one that is cut. One that waits
    /// for a restart marker skips all else, so there is noise after each of the eight.
    static let moreOfAScan = Data(noise + Marker.restarts.flatMap { [Marker.lead, $0] + noise })

    /// Any other format counts as marked.
    init(of file: Data) {
        if file.starts(with: [Marker.lead, 0xD8]) {
            self = file.suffix(2) == Self.jpegEnd ? .marked : Self.ofJPEG(Array(file))
        } else {
            self = file.dropFirst().starts(with: "PNG".utf8) ? Self.ofPNG(file) : .marked
        }
    }

    private static func ofJPEG(_ file: [UInt8]) -> Ending {
        func byte(_ place: Int) -> UInt8 { place < file.count ? file[place] : 0 }
        var start = 2
        var progressiveComponents = 0
        while byte(start) == Marker.lead, byte(start + 1) != Marker.startOfScan {
            if byte(start + 1) == Marker.progressiveFrame { progressiveComponents = Int(byte(start + 9)) }
            let length = Int(byte(start + 2)) << 8 + Int(byte(start + 3))
            start += byte(start + 1) == Marker.lead ? 1 : 2 + length
        }
        // The components whose last scan has begun: a scan of one, up to frequency 63 and down to the lowest bit.
        var closed = Set<UInt8>()
        for place in file.indices.dropFirst(start) where file[place] == Marker.lead {
            if byte(place + 1) == Marker.endOfImage { return .marked }
            guard byte(place + 1) == Marker.startOfScan, byte(place + 4) == 1 else { continue }
            if byte(place + 8) == 63, byte(place + 9) % 16 == 0 { closed.insert(byte(place + 5)) }
        }
        return closed.count < progressiveComponents ? .cut : .unmarked
    }

    private static func ofPNG(_ file: Data) -> Ending {
        var place = 8
        while let length = try? file.bigEndian(at: place, bytes: 4) {
            let end = place + 8 + length
            if end > file.count, file.dropFirst(place + 4).starts(with: "IDAT".utf8) { return .cut }
            place = end + 4
        }
        return .marked
    }
}
