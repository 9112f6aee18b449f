import Foundation

/// Cutting, pasting and turning, each of which gives Pillow's bytes.
extension Photo {
    init(width: Int, height: Int, filledWith colour: [UInt8]) {
        let row = Array(repeatElement(colour, count: width).joined())
        var rgb: [UInt8] = []
        for _ in 0..<height { rgb += row }
        self.init(checkedWidth: width, height: height, rgb: rgb)
    }

    /// The part must lie inside the photo.
    @_spi(Demo)
    public func part(left: Int, top: Int, width columns: Int, height rows: Int) -> Photo {
        var pixels: [UInt8] = []
        pixels.reserveCapacity(3 * columns * rows)
        for row in top..<top + rows {
            let start = 3 * (row * width + left)
            pixels += rgb[start..<start + 3 * columns]
        }
        return Photo(checkedWidth: columns, height: rows, rgb: pixels)
    }

    /// `other` must fit.
    func pasting(_ other: Photo, left: Int, top: Int) -> Photo {
        var pixels = rgb
        let length = 3 * other.width
        for row in 0..<other.height {
            let start = 3 * ((top + row) * width + left)
            pixels.replaceSubrange(start..<start + length, with: other.rgb[row * length..<(row + 1) * length])
        }
        return Photo(checkedWidth: width, height: height, rgb: pixels)
    }

    /// Anticlockwise. Pointers and `while` keep debug builds usable, here and below.
    var quarterTurned: Photo {
        func run(_ source: UnsafePointer<UInt8>, _ target: UnsafeMutablePointer<UInt8>) {
            var pixel = 0
            while pixel < width &* height {
                let from = pixel % height &* width &+ width &- 1 &- pixel / height
                (target + 3 &* pixel).update(from: source + 3 &* from, count: 3)
                pixel &+= 1
            }
        }
        var pixels = rgb
        run(rgb, &pixels)
        return Photo(checkedWidth: height, height: width, rgb: pixels)
    }

    /// Anticlockwise about the middle, by cubic convolution with a = -1. What comes in from outside is black.
    func turned(degrees: Double) -> Photo {
        // Pillow keeps 15 decimals, which makes the sine of 30° exactly a half.
        func shortened(_ value: Double) -> Double { Double(String(format: "%.15f", value)) ?? value }
        let angle = -degrees * (Double.pi / 180)
        let (cosine, sine) = (shortened(cos(angle)), shortened(sin(angle)))
        let middle = frame.middle
        let startX: Double = cosine * -middle.x + sine * -middle.y + middle.x
        let startY: Double = -sine * -middle.x + cosine * -middle.y + middle.y

        func run(_ source: UnsafePointer<UInt8>, _ target: UnsafeMutablePointer<UInt8>) {
            var pixel = 0
            while pixel < width &* height {
                let (across, down) = (Double(pixel % width) + 0.5, Double(pixel / width) + 0.5)
                let x: Double = cosine * across + sine * down + startX
                let y: Double = -sine * across + cosine * down + startY
                if x >= 0, x < Double(width), y >= 0, y < Double(height) {
                    interpolate(source, x: x - 0.5, y: y - 0.5, into: target + 3 &* pixel)
                }
                pixel &+= 1
            }
        }
        var pixels = [UInt8](repeating: 0, count: rgb.count)
        run(rgb, &pixels)
        return Photo(checkedWidth: width, height: height, rgb: pixels)
    }

    private func interpolate(
        _ source: UnsafePointer<UInt8>, x: Double, y: Double, into pixel: UnsafeMutablePointer<UInt8>
    ) {
        func cubic(_ a: Double, _ b: Double, _ c: Double, _ d: Double, at share: Double) -> Double {
            let second: Double = 2 * (a - b) + c - d
            let third: Double = b - a - c + d
            return b + share * (c - a + share * (second + share * third))
        }
        func within(_ place: Int, _ count: Int) -> Int { place < 0 ? 0 : place < count ? place : count &- 1 }
        let (left, top) = (x.rounded(.down), y.rounded(.down))
        let (column, row) = (Int(left), Int(top))
        let first = 3 &* within(column &- 1, width)
        let second = 3 &* within(column, width)
        let third = 3 &* within(column &+ 1, width)
        let fourth = 3 &* within(column &+ 2, width)
        var channel = 0
        while channel < 3 {
            func along(_ row: Int) -> Double {
                let line = source + (3 &* width &* within(row, height) &+ channel)
                return cubic(
                    Double(line[first]), Double(line[second]), Double(line[third]), Double(line[fourth]), at: x - left)
            }
            let level = cubic(along(row &- 1), along(row), along(row &+ 1), along(row &+ 2), at: y - top)
            pixel[channel] = level <= 0 ? 0 : level >= 255 ? 255 : UInt8(level)
            channel &+= 1
        }
    }
}
