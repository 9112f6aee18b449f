/// A box by its edges, in pixels or in shares of a picture.
struct Corners: Hashable, Sendable {
    private static let tiny = 1e-9

    var left: Double
    var top: Double
    var right: Double
    var bottom: Double

    var width: Double { right - left }
    var height: Double { bottom - top }
    var middle: Offset { Offset(x: (left + right) / 2, y: (top + bottom) / 2) }
    var edges: [Double] { [left, top, right, bottom] }
    var area: Double { max(width, 0) * max(height, 0) }

    /// Intersection over union.
    func overlap(_ other: Corners) -> Double {
        let common = common(other)
        return common / (area + other.area - common + Corners.tiny)
    }

    /// From middle to middle, in longer sides of this box.
    func leap(to end: Corners) -> Double {
        let step: Offset = end.middle - middle
        return (step * step).sum().squareRoot() / max(width, height, 1)
    }

    /// The share of the smaller box that lies in the larger.
    func nesting(_ other: Corners) -> Double { common(other) / (min(area, other.area) + Corners.tiny) }

    func share(inside region: Corners) -> Double { common(region) / (area + Corners.tiny) }

    func surrounds(_ point: Offset) -> Bool { point.x > left && point.x < right && point.y > top && point.y < bottom }

    /// A box that is given in shares of `region`, in the region's own units.
    func placed(in region: Corners) -> Corners {
        Corners(
            left: left * region.width + region.left, top: top * region.height + region.top,
            right: right * region.width + region.left, bottom: bottom * region.height + region.top)
    }

    /// The reverse of `placed`, for a picture's frame.
    func shares(of frame: Corners) -> Corners {
        Corners(
            left: left / frame.width, top: top / frame.height, right: right / frame.width, bottom: bottom / frame.height
        )
    }

    /// x, y, width and height of a box in pixels, made at least one pixel across and kept inside the picture.
    func sides(inSharesOf frame: Corners) -> Vector {
        let (x, y) = (min(left, frame.right - 1), min(top, frame.bottom - 1))
        return [x / frame.width, y / frame.height, max(right - x, 1) / frame.width, max(bottom - y, 1) / frame.height]
    }

    func clipped(to frame: Corners) -> Corners {
        func across(_ edge: Double) -> Double { min(max(edge, frame.left), frame.right) }
        func down(_ edge: Double) -> Double { min(max(edge, frame.top), frame.bottom) }
        return Corners(left: across(left), top: down(top), right: across(right), bottom: down(bottom))
    }

    func moved(by offset: Offset) -> Corners {
        Corners(left: left + offset.x, top: top + offset.y, right: right + offset.x, bottom: bottom + offset.y)
    }

    private func common(_ other: Corners) -> Double {
        let across = min(right, other.right) - max(left, other.left)
        let down = min(bottom, other.bottom) - max(top, other.top)
        return max(across, 0) * max(down, 0)
    }
}

extension Corners {
    /// All of a picture, in shares of it.
    static let whole = Corners(left: 0, top: 0, right: 1, bottom: 1)

    /// One row of a tensor whose last axis is left, top, right and bottom.
    init(_ values: [Float], row: Int) {
        left = Double(values[4 * row])
        top = Double(values[4 * row + 1])
        right = Double(values[4 * row + 2])
        bottom = Double(values[4 * row + 3])
    }

    /// Each edge's weighted mean.
    init(meanOf boxes: [(box: Corners, weight: Double)]) {
        let total = boxes.reduce(0) { $0 + $1.weight }
        func mean(_ edge: (Corners) -> Double) -> Double { boxes.reduce(0) { $0 + $1.weight * edge($1.box) } / total }
        self.init(left: mean(\.left), top: mean(\.top), right: mean(\.right), bottom: mean(\.bottom))
    }
}

/// Across and down.
typealias Offset = SIMD2<Double>

extension Photo {
    /// All of the photo, in its pixels.
    var frame: Corners { Corners(left: 0, top: 0, right: Double(width), bottom: Double(height)) }
}
