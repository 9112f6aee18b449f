/// Teaches the finder: it crops each photo round its subject, and describes that crop at several turns
/// (docs/specifications/finder.md, "Teaching").
///
/// What a photo gives is kept for as long as that photo is taught, so that more teaching repeats little.
final class ViewMaker {
    struct TeachingPhoto {
        /// Names its pixels.
        let key: String
        /// Its object's row, or -1 for "none of these".
        let label: Int
        let read: () throws -> Photo
        /// The trunk's outputs for the whole of it.
        let maps: () throws -> [String: Tensor]
    }

    private struct Crop: Hashable {
        let key: String
        /// In shares of the photo.
        let subject: Corners
        let degrees: Double
    }

    /// Of one object, and of "none of these". They are sorted by hash, so the first are a fair sample.
    static let mostPhotos = 24
    static let margin = 1.15
    /// With less heat than this, the other photos say nothing: they may show another side.
    private static let seenFrom = -2.0
    /// A first guess that overlaps their box by this much stands, so that one more photo seldom moves the other crops.
    private static let agreedFrom = 0.7

    private let graphs: FinderGraphs
    private var subjects: [[String]: [Corners]] = [:]
    private var described: [Crop: (views: [Float], portrait: [Float])] = [:]
    private var greens: [String: Double] = [:]

    init(graphs: FinderGraphs) { self.graphs = graphs }

    private var mostCrops: Int { min(ViewMaker.mostPhotos, graphs.plan.blockViews / FinderGraphs.quarters) }

    func keep(only keys: Set<String>) {
        subjects = subjects.filter { keys.isSuperset(of: $0.key) }
        described = described.filter { keys.contains($0.key.key) }
        greens = greens.filter { keys.contains($0.key) }
    }

    /// The photos that take part, for each row of the state.
    func rows(of photos: [TeachingPhoto]) -> [[TeachingPhoto]] {
        var byLabel = Dictionary(grouping: photos, by: \.label)
        let none = byLabel.removeValue(forKey: -1) ?? []
        let objects = byLabel.sorted { $0.key < $1.key }.map { Array($0.value.prefix(mostCrops)) }
        return objects + none.prefix(ViewMaker.mostPhotos).map { [$0] }
    }

    /// The number of crops that `state` describes.
    func cropCount(of rows: [[TeachingPhoto]]) -> Int { rows.reduce(0) { $0 + angles(for: $1).joined().count } }

    /// `done` is told how many crops are finished.
    func state(of rows: [[TeachingPhoto]], done: (Int) -> Void) throws -> FinderState {
        var (views, portraits, counts): ([Float], [Float], [Int]) = ([], [], [])
        var crops = 0
        for row in rows {
            let (boxes, angles) = (try subjects(of: row), try assignedAngles(for: row))
            for (place, photo) in row.enumerated() {
                for degrees in angles[place] {
                    let crop = try describe(Crop(key: photo.key, subject: boxes[place], degrees: degrees), of: photo)
                    views += crop.views
                    portraits += crop.portrait
                    crops += 1
                    done(crops)
                }
            }
            counts.append(FinderGraphs.quarters * angles.joined().count)
        }
        return FinderState(
            views: Tensor(shape: [FinderGraphs.quarters * crops, graphs.plan.viewSize], values: views),
            portraits: Tensor(shape: [crops, graphs.plan.portraitSize], values: portraits), counts: counts)
    }

    /// Where one row's object is in each of its photos, in shares of that photo.
    ///
    /// One photo gives a first guess, which in clutter is often wrong. The other photos say what to seek.
    func subjects(of row: [TeachingPhoto]) throws -> [Corners] {
        if let kept = subjects[row.map(\.key)] { return kept }
        let cells = try row.map { try graphs.run(FinderGraphs.cells, $0.maps()) }
        let boxes: [Corners] = try cells.indices.map { place in
            let guess = Corners(cells[place].values("subject"), row: 0).clipped(to: .whole)
            let others = cells.indices.filter { $0 != place }.flatMap { cells[$0].values("subject_view") }
            guard !others.isEmpty else { return guess }
            let heatMap = try graphs.heatMap(of: cells[place], for: Block.pack([others[...]], plan: graphs.plan))
            let best = heatMap.peaks(ofRow: 0)[0]
            let found = best.box.clipped(to: .whole)
            return best.heat >= ViewMaker.seenFrom && found.overlap(guess) < ViewMaker.agreedFrom ? found : guess
        }
        subjects[row.map(\.key)] = boxes
        return boxes
    }

    /// Angles that are taken in turn go by the photos' mean green.
    /// Unlike a hash, that hardly depends on which runtime made the copy.
    private func assignedAngles(for row: [TeachingPhoto]) throws -> [[Double]] {
        var assigned = angles(for: row)
        guard row.count > 2 else { return assigned }
        let own = try row.map(meanGreen)
        let order = row.indices.sorted { (own[$0], $0) < (own[$1], $1) }
        for (place, angles) in zip(order, angles(for: row)) { assigned[place] = angles }
        return assigned
    }

    private func meanGreen(of photo: TeachingPhoto) throws -> Double {
        if let kept = greens[photo.key] { return kept }
        let rgb = try photo.read().rgb
        let total = stride(from: 1, to: rgb.count, by: 3).reduce(0) { $0 + Int(rgb[$1]) }
        let green = Double(total) / Double(rgb.count / 3)
        greens[photo.key] = green
        return green
    }

    /// For as many photos as a row has, in degrees. Each crop is also seen at four right angles.
    private func angles(for row: [TeachingPhoto]) -> [[Double]] {
        if row[0].label < 0 { return [[0]] }
        let inTurn: Vector = [0, 45, 0, 22.5, 67.5]
        if row.count > 2 { return row.indices.map { [inTurn[$0 % inTurn.count]] } }
        let each: Vector = row.count == 1 ? [0, 30, 60] : [0, 45]
        return row.indices.map { Array(each.prefix(max(mostCrops - $0 * each.count, 0))) }
    }

    private func describe(_ crop: Crop, of photo: TeachingPhoto) throws -> (views: [Float], portrait: [Float]) {
        if let kept = described[crop] { return kept }
        let levelled = try photo.read().levelled
        let square = Square(round: crop.subject.placed(in: levelled.frame), margin: ViewMaker.margin)
        let upright = levelled.crop(square, side: graphs.plan.side / 2, degrees: crop.degrees)
        let cells = try graphs.cells(of: upright.atFourTurns)
        let description = (views: cells.values("quarters"), portrait: cells.values("portrait"))
        described[crop] = description
        return description
    }
}
