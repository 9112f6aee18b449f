/// Which places of a photo get a closer look (docs/specifications/naming.md, "Places").
enum Places {
    private static let most = 3
    private static let localWeight = 4.0
    /// A heat, as is the next.
    private static let anotherThingFrom = -1.0
    private static let standsOutBy = 2.0
    private static let samePlaceAbove = 0.5

    /// The likeliest object's place, and then those of objects that stand out somewhere else.
    ///
    /// `local` starts with the head's distance to each object.
    static func choose(in heatMap: HeatMap, local: Vector) -> [Corners] {
        let bestHeat = heatMap.hottestCells.map(\.heat)
        var places: [Corners] = []
        var explained = Vector(repeating: -.infinity, count: bestHeat.count)
        for row in zip(local, bestHeat).map({ localWeight * $0 - $1 }).risingOrder {
            guard places.isEmpty || bestHeat[row] >= max(anotherThingFrom, explained[row] + standsOutBy) else {
                continue
            }
            let box = heatMap.peaks(ofRow: row)[0].box
            guard places.allSatisfy({ $0.nesting(box) <= samePlaceAbove }) else { continue }
            places.append(box)
            if places.count == most { break }
            explained = zip(explained, heatMap.heat(at: box)).map { max($0, $1) }
        }
        return places
    }
}

extension HeatMap {
    /// One for each object: the first, if several are as hot.
    var hottestCells: [Cell] { rows.compactMap { cells in cells.max { $0.heat < $1.heat } } }
}
