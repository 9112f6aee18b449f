/// Tells when a steady camera's frame can keep the last answer. It takes no network.
///
/// Frames are compared with the first of their run, so that a slow drift adds up to a change.
struct Stillness {
    private static let side = 48
    /// Levels of 255, in each cell. A cell is the mean of many pixels, so a sensor's noise stays well under this.
    private static let sameWithin = 10
    /// Frames, however still they are: a thing may differ from what it covers by less than `sameWithin`.
    private static let lookEvery = 20

    /// For the scan to come round twice, and for the three looks of a median.
    private let settling: Int
    private var thumbnail: [UInt8]
    private var frames = 0

    init(first: Photo, tiles: Int) {
        settling = 2 * tiles + 3
        thumbnail = Stillness.thumbnail(of: first)
    }

    mutating func rests(at photo: Photo) -> Bool {
        let now = Stillness.thumbnail(of: photo)
        guard zip(now, thumbnail).allSatisfy({ abs(Int($0) - Int($1)) <= Stillness.sameWithin }) else {
            thumbnail = now
            frames = 0
            return false
        }
        frames += 1
        return frames > settling && (frames - settling) % Stillness.lookEvery != 0
    }

    private static func thumbnail(of photo: Photo) -> [UInt8] { photo.resized(width: side, height: side, by: .box).rgb }
}
