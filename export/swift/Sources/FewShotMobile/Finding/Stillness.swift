/// A frame's levels, in `Stillness.side` rows of as many cells.
typealias Thumbnail = [UInt8]

/// Tells when a steady camera's frame can keep the last answer. It takes no network.
///
/// Frames are compared with the first of their run, so that a slow drift adds up to a change.
struct Stillness {
    static let side = 48
    /// Levels of 255, in each cell. A cell is the mean of many pixels, so a sensor's noise stays well under this.
    static let sameWithin = 10
    /// Frames, however still they are: a thing may differ from what it covers by less than `sameWithin`.
    private static let lookEvery = 20

    /// Whether the latest frame was still, or the one before it.
    private(set) var isSteady = false
    /// For the scan to come round twice, and for the three looks of a median.
    private let settling: Int
    private var thumbnail: Thumbnail
    private var frames = 0

    init(first: Thumbnail, tiles: Int) {
        settling = 2 * tiles + 3
        thumbnail = first
    }

    mutating func rests(at now: Thumbnail) -> Bool {
        let isStill = zip(now, thumbnail).allSatisfy { abs(Int($0) - Int($1)) <= Stillness.sameWithin }
        isSteady = isStill || frames > 0
        guard isStill else {
            thumbnail = now
            frames = 0
            return false
        }
        frames += 1
        return frames > settling && (frames - settling) % Stillness.lookEvery != 0
    }

    static func thumbnail(of photo: Photo) -> Thumbnail { photo.resized(width: side, height: side, by: .box).rgb }
}
