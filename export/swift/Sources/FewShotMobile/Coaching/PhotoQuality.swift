/// Cheap measures of a photo that need no model, for hints while a person aims the camera. `fsm teach` uses the same.
public struct PhotoQuality: Sendable {
    /// The level, of 255, that the brightest 2% of the photo reaches.
    public let brightness: Int
    /// 1 or more for edges one pixel wide, and less as they spread.
    public let sharpness: Double
    /// [16, 16, 3]
    private let thumbnail: Vector

    /// About the size at which a model sees a photo.
    static let side = 224

    public var isDark: Bool { brightness < Thresholds.darkBelow }
    public var isBlurred: Bool { sharpness < Thresholds.blurredBelow }

    public init(_ photo: Photo) {
        let small = photo.resized(width: min(photo.width, Self.side), height: min(photo.height, Self.side))
        brightness = small.brightestLevels.max() ?? 0
        sharpness = PhotoQuality.sharpness(of: small)
        thumbnail = small.resized(width: 16, height: 16, by: .box).rgb.map { Double($0) }
    }

    /// Saves a resize when `prepared`, the photo as a graph takes it, is the very picture that would be measured.
    init(_ photo: Photo, prepared: Photo) {
        let isSame = prepared.width == Self.side && min(photo.width, photo.height) >= Self.side
        self.init(isSame ? prepared : photo)
    }

    /// How far another photo is from this one, as a share of this one's contrast. Near 0 it is a repeat.
    public func difference(from other: PhotoQuality) -> Double {
        func size(_ offsets: Vector) -> Double { (dot(offsets, offsets) / Double(offsets.count)).squareRoot() }
        let mean = thumbnail.sum / Double(thumbnail.count)
        return size(thumbnail.adding(other.thumbnail, times: -1)) / max(size(thumbnail.map { $0 - mean }), 10)
    }

    /// Whether two photos are so nearly the same that the second teaches nothing.
    @_spi(Demo)
    public func repeats(_ other: PhotoQuality) -> Bool { difference(from: other) < Thresholds.repeatsBelow }

    /// Curvature over slope, in the direction where that is least, since shake blurs one direction only.
    ///
    /// Fourth powers let the strongest edges decide, so a sharp thing on a plain background counts as sharp.
    private static func sharpness(of photo: Photo) -> Double {
        let (width, height) = (photo.width, photo.height)
        guard min(width, height) >= 64 else { return 1 }  // too small to judge
        let grey: Vector = photo.grey(width: width, height: height).map { Double($0) }
        func ratio(_ grey: UnsafePointer<Double>, across: Int, down: Int) -> Double {
            var (slopes, curvatures) = (0.0, 0.0)
            let (step, margin) = (down * width + across, abs(across))
            for row in down..<height - down {
                var index = row * width + margin
                while index < (row + 1) * width - margin {
                    let (before, after) = (grey[index - step], grey[index + step])
                    let slope: Double = (after - before) * (after - before)
                    let bend: Double = after - 2 * grey[index] + before
                    let curvature = bend * bend
                    slopes += slope * slope + 256
                    curvatures += curvature * curvature
                    index += 1
                }
            }
            return (curvatures / slopes).squareRoot().squareRoot()
        }
        let directions: [(Int, Int)] = [(1, 0), (0, 1), (1, 1), (-1, 1)]
        return directions.map { ratio(grey, across: $0.0, down: $0.1) }.min() ?? 1
    }
}
