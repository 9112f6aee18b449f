/// Chooses the tiles that each frame of a stream scans.
struct Rota {
    static let inTileAbove = 0.8
    /// Frames: one scans round the best track, since only a scan tells that it has grown.
    /// One scans nothing, and one takes the next tile in turn, where a copy may be.
    private static let lockedCycle = 3

    private let regions: [Corners]
    private var inTurn: [Int]
    private var framesLocked = 0

    init(regions: [Corners]) {
        self.regions = regions
        inTurn = Array(regions.indices)
    }

    /// Those that have waited longest, after one in which a thing has just gone missing. `tracks` are best first.
    mutating func next(_ most: Int, for tracks: [Track], isLocked: Bool) -> [Int] {
        var count = most
        var first = Array(tracks.filter(\.isMissing).prefix(1))
        framesLocked = isLocked && first.isEmpty ? framesLocked + 1 : 0
        if framesLocked > 0 {
            let step = framesLocked % Rota.lockedCycle
            first = step == 1 ? [tracks[0]] : []
            count = step == 2 ? 0 : 1
        }
        let urgent = first.map { tile(round: $0.box) }
        let chosen = Array((urgent + inTurn.filter { !urgent.contains($0) }).prefix(count))
        inTurn = inTurn.filter { !chosen.contains($0) } + chosen
        return chosen
    }

    /// The part with the box nearest its middle, or the whole frame if no part holds the box.
    private func tile(round box: Corners) -> Int {
        let nearest = regions.indices.dropFirst().min { box.leap(to: regions[$0]) < box.leap(to: regions[$1]) } ?? 0
        return box.share(inside: regions[nearest]) > Rota.inTileAbove ? nearest : 0
    }
}
