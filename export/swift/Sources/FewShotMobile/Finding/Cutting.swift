/// Overlapping tiles that cover a photo (docs/specifications/finder.md, "The scan").
///
/// The first is the whole photo, for large things. The others are parts of it, for small ones.
struct Tiling {
    /// Across the photo's short side.
    private static let tilesAcross = 2
    private static let mostTilesAlong = 8
    /// Of a tile.
    private static let overlap = 1.0 / 14
    private static let mostSquash = 1.22

    /// What each tile shows, in the photo's pixels.
    let regions: [Corners]
    private let side: Int
    /// To which the photo is resized before it is cut.
    private let size: (width: Int, height: Int)
    private let corners: [(left: Int, top: Int)]

    init(_ photo: Photo, side: Int) {
        let step = side - wholePixels(Tiling.overlap * Double(side))
        let short = side + step * (Tiling.tilesAcross - 1)
        let trueLong = Double(short * max(photo.width, photo.height)) / Double(min(photo.width, photo.height))
        let steps = ((trueLong / Tiling.mostSquash - Double(side)) / Double(step)).rounded(.up)
        let along = min(max(1 + Int(steps), Tiling.tilesAcross), Tiling.mostTilesAlong)
        let long = side + step * (along - 1)
        let (width, height) = photo.width >= photo.height ? (long, short) : (short, long)
        let (across, down) = (Double(photo.width) / Double(width), Double(photo.height) / Double(height))

        self.side = side
        size = (width, height)
        corners = stride(from: 0, through: height - side, by: step).flatMap { top in
            stride(from: 0, through: width - side, by: step).map { (left: $0, top: top) }
        }
        let parts: [Corners] = corners.map { left, top in
            Corners(
                left: across * Double(left), top: down * Double(top), right: across * Double(left + side),
                bottom: down * Double(top + side))
        }
        regions = [photo.frame] + parts
    }

    /// `photo` is of the size that the tiling was made for.
    func cut(_ tiles: [Int], from photo: Photo) -> [Photo] {
        let scanned = photo.resized(width: size.width, height: size.height)
        return tiles.map { tile in
            guard tile > 0 else { return scanned.resized(width: side, height: side) }
            return scanned.part(left: corners[tile - 1].left, top: corners[tile - 1].top, width: side, height: side)
        }
    }
}

/// A square of whole pixels, which may pass the photo's edges (docs/specifications/finder.md, "Crops").
struct Square: Equatable {
    let left: Int
    let top: Int
    let side: Int

    var corners: Corners {
        Corners(left: Double(left), top: Double(top), right: Double(left + side), bottom: Double(top + side))
    }
}

extension Square {
    private static let smallest = 12.0

    /// With the box's middle, and `margin` times its longer side.
    init(round box: Corners, margin: Double) {
        side = wholePixels(margin * max(box.width, box.height, Square.smallest))
        left = wholePixels((box.left + box.right - Double(side)) / 2)
        top = wholePixels((box.top + box.bottom - Double(side)) / 2)
    }
}

extension Photo {
    /// Fills what lies outside the photo. It is ImageNet's mean, which the backbones turn into zeros.
    private static let padding: [UInt8] = [124, 116, 104]

    /// Only the part inside the photo is resized, so a square round a panorama takes no memory.
    func crop(_ square: Square, side: Int) -> Photo {
        let scale = Double(side) / Double(square.side)
        let (left, right) = (max(square.left, 0), min(square.left + square.side, width))
        let (top, bottom) = (max(square.top, 0), min(square.top + square.side, height))
        func scaled(_ pixels: Int) -> Int { wholePixels(Double(pixels) * scale) }
        let (column, row) = (scaled(left - square.left), scaled(top - square.top))
        let (columns, rows) = (scaled(right - square.left) - column, scaled(bottom - square.top) - row)
        let blank = Photo(width: side, height: side, filledWith: Photo.padding)
        guard min(columns, rows) > 0 else { return blank }
        let inside = part(left: left, top: top, width: right - left, height: bottom - top)
        return blank.pasting(inside.resized(width: columns, height: rows), left: column, top: row)
    }

    /// Of the photo turned anticlockwise about the square's middle.
    func crop(_ square: Square, side: Int, degrees: Double) -> Photo {
        guard degrees != 0 else { return crop(square, side: side) }
        let border = side / 4
        let wider = Square(round: square.corners, margin: 1 + Double(2 * border) / Double(side))
        let turned = crop(wider, side: side + 2 * border).turned(degrees: degrees)
        return turned.part(left: border, top: border, width: side, height: side)
    }

    /// One to four crops as one picture, row by row.
    static func mosaic(_ crops: [Photo]) -> Photo {
        let side = crops[0].width
        return crops.enumerated().reduce(Photo(width: 2 * side, height: 2 * side, filledWith: padding)) {
            $0.pasting($1.element, left: $1.offset % 2 * side, top: $1.offset / 2 * side)
        }
    }

    /// A mosaic of this crop at 0°, 90°, 180° and 270°.
    var atFourTurns: Photo {
        var turns = [self]
        for turn in 0..<3 { turns.append(turns[turn].quarterTurned) }
        return Photo.mosaic(turns)
    }
}

/// A half goes to the even neighbour, as in the reference.
private func wholePixels(_ pixels: Double) -> Int { Int(pixels.rounded(.toNearestOrEven)) }
