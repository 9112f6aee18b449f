/// Tells when a hand-held camera only shakes, and still shows the view that was last looked at. It takes no network.
///
/// Shifts are in shares of the frame.
struct Holding {
    /// In cells: how far a part of the view may stray from where the camera's shift puts it.
    /// A hand also rolls and nods.
    private static let reach = 2
    /// Beyond it, too much of the view has never been scanned.
    private static let mostDrift = 0.1
    /// In a row. In clutter, a small thing may come or go and leave the view the same.
    private static let mostRests = 4

    /// How many more must be scanned for the scan to have come round in this view.
    private(set) var tilesOwed: Int
    private let tiles: Int
    private var lookedAt: Thumbnail
    private var rests = 0
    private var sinceLook = Offset.zero
    private var sinceNewView = Offset.zero

    init(first: Thumbnail, tiles: Int) {
        self.tiles = tiles
        tilesOwed = tiles
        lookedAt = first
    }

    /// On to the next frame. Unless `noteLook` follows, it counts as a rest.
    mutating func mayRest(at thumbnail: Thumbnail, shift: Offset) -> Bool {
        rests += 1
        sinceLook += shift
        sinceNewView += shift
        guard max(abs(sinceNewView.x), abs(sinceNewView.y)) <= Holding.mostDrift, isSameView(thumbnail) else {
            sinceNewView = .zero
            tilesOwed = tiles
            return false
        }
        return rests <= Holding.mostRests
    }

    mutating func noteLook(at thumbnail: Thumbnail, tilesScanned: Int) {
        lookedAt = thumbnail
        rests = 0
        sinceLook = .zero
        tilesOwed = max(tilesOwed - tilesScanned, 0)
    }

    private func isSameView(_ now: Thumbnail) -> Bool {
        // Shifts come in half cells. The extra quarter keeps rounding errors from deciding which way those go.
        let cells: Offset = (sinceLook * Double(Stillness.side) + 0.75).rounded(.down)
        let (across, down) = (Int(cells.x), Int(cells.y))
        return Holding.isExplained(lookedAt, by: now, across: across, down: down)
            && Holding.isExplained(now, by: lookedAt, across: -across, down: -down)
    }

    /// Whether the mean of each 3 by 3 cells lies among the levels that the other has near there.
    /// The other shows that place so far `across` and `down`.
    private static func isExplained(_ picture: Thumbnail, by other: Thumbnail, across: Int, down: Int) -> Bool {
        func shared(_ steps: Int) -> StrideTo<Int> {
            stride(from: max(-steps, 0) + reach, to: Stillness.side - max(steps, 0) - reach, by: 1)
        }
        let within = Stillness.sameWithin
        for row in shared(down) {
            for column in shared(across) {
                for channel in 0..<3 {
                    let sum = levels(of: picture, round: (row, column, channel), reach: 1).sum
                    let near = levels(of: other, round: (row + down, column + across, channel), reach: reach)
                    if sum < 9 * (near.least - within) || sum > 9 * (near.most + within) { return false }
                }
            }
        }
        return true
    }

    private static func levels(
        of cells: Thumbnail, round place: (row: Int, column: Int, channel: Int), reach: Int
    ) -> (sum: Int, least: Int, most: Int) {
        var (sum, least, most) = (0, 255, 0)
        for row in place.row - reach...place.row + reach {
            for column in place.column - reach...place.column + reach {
                let level = Int(cells[3 * (row * Stillness.side + column) + place.channel])
                sum += level
                least = min(least, level)
                most = max(most, level)
            }
        }
        return (sum, least, most)
    }
}
