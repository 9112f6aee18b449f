/// Tells when a hand-held camera only shakes, and still shows the view that was last looked at. It takes no network.
///
/// Shifts are in shares of the frame.
struct Holding {
    /// Where the levels of one place start, in one thumbnail and in another.
    private typealias Pair = (here: Int, there: Int)

    /// In cells: how far a part of the view may stray from where the camera's shift and roll put it.
    /// A hand also nods.
    private static let reach = 2
    /// In radians. The camera's is the one that fits the whole view best, so a thing that moves passes for no roll.
    private static let rolls: [Double] = [0, 1.0 / 24, -1.0 / 24, 1.0 / 12, -1.0 / 12]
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
        let misfits = Holding.rolls.map { Holding.misfit(lookedAt, now, at: Holding.pairs(across, down, roll: $0)) }
        let roll = zip(Holding.rolls, misfits).min { $0.1 < $1.1 }?.0 ?? 0
        return Holding.isExplained(lookedAt, by: now, at: Holding.pairs(across, down, roll: roll))
            && Holding.isExplained(now, by: lookedAt, at: Holding.pairs(-across, -down, roll: -roll))
    }

    /// Of the cells that lie `reach` or more from the edge in both.
    private static func pairs(_ across: Int, _ down: Int, roll: Double) -> [Pair] {
        let side = Stillness.side
        let middle = Double(side - 1) / 2
        func sway(_ step: Int) -> Int { Int((roll * (Double(step) - middle)).rounded()) }
        let inner = reach..<(side - reach)
        var pairs: [Pair] = []
        for row in inner {
            for column in inner {
                let otherRow = row + down + sway(column)
                let otherColumn = column + across - sway(row)
                guard inner.contains(otherRow), inner.contains(otherColumn) else { continue }
                pairs.append((3 * (row * side + column), 3 * (otherRow * side + otherColumn)))
            }
        }
        return pairs
    }

    private static func misfit(_ picture: Thumbnail, _ other: Thumbnail, at pairs: [Pair]) -> Double {
        var total = 0
        for (here, there) in pairs {
            for channel in 0..<3 { total += abs(Int(picture[here + channel]) - Int(other[there + channel])) }
        }
        return Double(total) / Double(max(pairs.count, 1))
    }

    /// Whether the mean of each 3 by 3 cells lies among the levels that the other has near there.
    private static func isExplained(_ picture: Thumbnail, by other: Thumbnail, at pairs: [Pair]) -> Bool {
        let within = Stillness.sameWithin
        for (here, there) in pairs {
            for channel in 0..<3 {
                let sum = levels(of: picture, round: here + channel, reach: 1).sum
                let near = levels(of: other, round: there + channel, reach: reach)
                if sum < 9 * (near.least - within) || sum > 9 * (near.most + within) { return false }
            }
        }
        return true
    }

    private static func levels(of cells: Thumbnail, round middle: Int, reach: Int) -> (sum: Int, least: Int, most: Int)
    {
        var (sum, least, most) = (0, 255, 0)
        for row in -reach...reach {
            for column in -reach...reach {
                let level = Int(cells[middle + 3 * (row * Stillness.side + column)])
                sum += level
                least = min(least, level)
                most = max(most, level)
            }
        }
        return (sum, least, most)
    }
}
