/// An upright picture in 8-bit sRGB.
public struct Photo: Equatable, Sendable {
    public let width: Int
    public let height: Int
    /// Red, green and blue for each pixel, row after row from the top left.
    public let rgb: [UInt8]

    public init(width: Int, height: Int, rgb: [UInt8]) throws {
        try Photo.checkSize(width: width, height: height)
        guard rgb.count == width * height * 3 else {
            throw FewShotError(
                .unreadablePhoto, "\(width) x \(height) pixels need \(width * height * 3) bytes, not \(rgb.count).")
        }
        self.init(checkedWidth: width, height: height, rgb: rgb)
    }

    init(checkedWidth: Int, height: Int, rgb: [UInt8]) {
        width = checkedWidth
        self.height = height
        self.rgb = rgb
    }

    static func checkSize(width: Int, height: Int) throws {
        guard width > 0, height > 0 else { throw FewShotError(.unreadablePhoto, "The photo has no pixels.") }
        guard width <= Limits.pixels / height else {
            throw FewShotError(.tooLarge, "A photo of \(width) x \(height) pixels is past the limit of 500 million.")
        }
        guard max(width, height) <= Limits.photoSide else {
            throw FewShotError(.tooLarge, "A photo of \(width) x \(height) pixels is past the limit of 100,000 a side.")
        }
    }
}

/// Conversions to and from the four bytes a pixel of Core Graphics and Core Video.
extension Photo {
    /// The EXIF orientations: how stored pixels must be turned to stand upright.
    enum Orientation: Int, CaseIterable {
        case up = 1, upMirrored, down, downMirrored, leftMirrored, right, rightMirrored, left
    }

    /// Reads stored pixels whose bytes are blue, green, red and one that is ignored.
    init(bgra: UnsafeRawPointer, width: Int, height: Int, bytesPerRow: Int, orientation: Orientation = .up) throws {
        try Photo.checkSize(width: width, height: height)
        let (lastColumn, lastRow) = ((width - 1) * 4, (height - 1) * bytesPerRow)
        // Where the upright top left pixel is stored, and the steps in bytes to its right and below it.
        let walk: (start: Int, right: Int, down: Int)
        switch orientation {
        case .up: walk = (0, 4, bytesPerRow)
        case .upMirrored: walk = (lastColumn, -4, bytesPerRow)
        case .down: walk = (lastColumn + lastRow, -4, -bytesPerRow)
        case .downMirrored: walk = (lastRow, 4, -bytesPerRow)
        case .leftMirrored: walk = (0, bytesPerRow, 4)
        case .right: walk = (lastRow, -bytesPerRow, 4)
        case .rightMirrored: walk = (lastColumn + lastRow, -bytesPerRow, -4)
        case .left: walk = (lastColumn, bytesPerRow, -4)
        }
        let (columns, rows) = orientation.rawValue > 4 ? (height, width) : (width, height)
        let source = bgra.assumingMemoryBound(to: UInt8.self)
        let rgb = [UInt8](unsafeUninitializedCapacity: width * height * 3) { buffer, count in
            guard let target = buffer.baseAddress else { return }
            for row in 0..<rows {
                var from = walk.start + row * walk.down
                let end = count + columns * 3
                while count < end {
                    target[count] = source[from + 2]
                    target[count + 1] = source[from + 1]
                    target[count + 2] = source[from]
                    from += walk.right
                    count += 3
                }
            }
        }
        self.init(checkedWidth: columns, height: rows, rgb: rgb)
    }

    func write(bgra: UnsafeMutableRawPointer, bytesPerRow: Int) {
        let target = bgra.assumingMemoryBound(to: UInt8.self)
        var from = 0
        for row in 0..<height {
            var to = row * bytesPerRow
            let end = to + width * 4
            while to < end {
                target[to] = rgb[from + 2]
                target[to + 1] = rgb[from + 1]
                target[to + 2] = rgb[from]
                target[to + 3] = 255
                from += 3
                to += 4
            }
        }
    }
}
