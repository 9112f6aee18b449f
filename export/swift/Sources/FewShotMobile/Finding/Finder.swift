/// Scans a frame for every sought object, and then looks closely at the best places (docs/specifications/finder.md).
///
/// Every photo that it is given is levelled already.
struct Finder {
    private static let margin = 1.2
    /// The rest of a box is the scan's.
    static let closerBoxShare = 0.6

    private let graphs: FinderGraphs
    let labels: [Int]
    private let taught: [Block]
    private let sought: [Block]

    /// Seeks the objects with these `labels`. The others only compete for a place.
    init(graphs: FinderGraphs, state: FinderState, labels: [Int]) {
        let everything = Array(state.counts.indices)
        self.graphs = graphs
        self.labels = labels
        taught = state.blocks(of: everything, plan: graphs.plan)
        sought = labels == everything ? taught : state.blocks(of: labels, plan: graphs.plan)
    }

    var looksACall: Int { graphs.plan.settings.turns == 4 ? 1 : FinderGraphs.quarters }

    func tiling(of photo: Photo) -> Tiling { Tiling(photo, side: graphs.plan.side) }

    /// Best first, with at least one for each sought object.
    func find(in photo: Photo) throws -> [Hit] {
        let tiling = tiling(of: photo)
        return try verify(scan(Array(tiling.regions.indices), of: tiling, in: photo), in: photo)
    }

    /// As `find`, once the photo has been scanned.
    func verify(_ heatMap: HeatMap, in photo: Photo) throws -> [Hit] {
        let candidates = heatMap.candidates()
        let places = Candidate.placesToLook(candidates, looksACall: looksACall)
        let seen = zip(places, try look(at: places, in: photo)).flatMap { hits(of: $1, heat: heatMap.heat(at: $0)) }
        return Hit.distinct(candidates.filter(\.isBest).map(unseen) + seen)
    }

    func scan(_ tiles: [Int], of tiling: Tiling, in photo: Photo) throws -> HeatMap {
        var all = HeatMap(rows: labels.map { _ in [] })
        for (tile, picture) in zip(tiles, tiling.cut(tiles, from: photo)) {
            let found = try graphs.heatMap(of: graphs.cells(of: picture), for: sought) {
                $0.placed(in: tiling.regions[tile]).clipped(to: photo.frame)
            }
            for (row, cells) in found.rows.enumerated() { all.rows[row] += cells }
        }
        return all
    }

    func look(at places: [Corners], in photo: Photo) throws -> [CloserLook] {
        let squares = places.map { Square(round: $0, margin: Finder.margin) }
        let judged = try judge(crops: squares.map { photo.crop($0, side: graphs.plan.side / 2) })
        let looks: [CloserLook] = places.indices.map { index in
            let boxes: [Corners] = judged[index].boxes.map { shares in
                let (closer, share) = (shares.placed(in: squares[index].corners), Finder.closerBoxShare)
                return Corners(meanOf: [(closer, share), (places[index], 1 - share)]).clipped(to: photo.frame)
            }
            return CloserLook(odds: judged[index].odds, boxes: boxes)
        }
        return CloserLook.withClaims(looks)
    }

    /// `heat` is the scan's at that place, for each sought object. Those that it did not put there are left out.
    func hits(of look: CloserLook, heat: Vector) -> [Hit] {
        let settings = graphs.plan.settings
        let lead = max(look.odds[look.leader], look.claim)
        return zip(labels, heat).compactMap { label, heat in
            let behind = lead - look.odds[label]
            guard heat >= HeatMap.leastHeat || behind == 0 else { return nil }
            let alone: Double = settings.bias + settings.closerLook * look.odds[label] + settings.scan * heat
            // One place shows one thing: an object that is beaten there has less than even odds.
            let odds: Double = behind > 0 ? min(alone - settings.rivalry * behind, -behind) : alone
            return Hit(label: label, odds: odds, box: look.boxes[label])
        }
    }

    func unseen(_ candidate: Candidate) -> Hit {
        Hit(label: labels[candidate.row], odds: min(candidate.heat, 0) + Hit.unseenOdds, box: candidate.box)
    }

    /// Each crop against all that is taught. Boxes are in shares of the crop.
    private func judge(crops: [Photo]) throws -> [CloserLook] {
        if looksACall == 1 {
            return try crops.map { crop in
                let turns = try judge(mosaic: crop.atFourTurns)
                return CloserLook(odds: turns.map(\.odds).meanRow, boxes: turns[0].boxes)
            }
        }
        return try stride(from: 0, to: crops.count, by: FinderGraphs.quarters).flatMap { start in
            let batch = Array(crops[start...].prefix(FinderGraphs.quarters))
            return try judge(mosaic: Photo.mosaic(batch)).prefix(batch.count)
        }
    }

    /// One for each quarter.
    private func judge(mosaic: Photo) throws -> [CloserLook] {
        try graphs.quarters(of: graphs.cells(of: mosaic), for: taught)
    }
}
