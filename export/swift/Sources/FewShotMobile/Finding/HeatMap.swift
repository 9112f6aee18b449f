import Foundation

/// For each sought object and each cell that was scanned: is the object there, and what is its box?
///
/// Heats are logits. docs/specifications/finder.md, "The scan", gives the rules.
struct HeatMap {
    struct Cell {
        let heat: Double
        let box: Corners
    }

    static let leastHeat = -4.0
    static let strongHeat = 1.0
    private static let cold = leastHeat - 1
    private static let mostCopies = 12
    /// Of all objects together.
    private static let weakRunnersUp = 16
    private static let votesAbove = 0.4
    private static let sameThingAbove = 0.3

    var rows: [[Cell]]

    /// The cells that can matter, which are few: those that are not cold, and the hottest. `box` takes an index of `heat`.
    static func cells(heat: ArraySlice<Float>, box: (Int) -> Corners) -> [Cell] {
        let hottest = heat.max()
        return heat.indices.filter { heat[$0] > Float(cold) || heat[$0] == hottest }
            .map { Cell(heat: Double(heat[$0]), box: box($0)) }
    }

    /// For each object, the most heat of a cell that puts it about there.
    func heat(at box: Corners) -> Vector {
        rows.map { cells in
            cells.reduce(HeatMap.cold) { $1.heat > $0 && $1.box.overlap(box) > HeatMap.sameThingAbove ? $1.heat : $0 }
        }
    }

    /// Every object has at least one. The most promising come first.
    func candidates() -> [Candidate] {
        let peaks = rows.indices.map(peaks)
        let runnersUp = peaks.flatMap { $0.dropFirst() }.sorted { $0.heat > $1.heat }.enumerated()
            .filter { $0.offset < HeatMap.weakRunnersUp || $0.element.heat >= HeatMap.strongHeat }
        return (peaks.map { $0[0] } + runnersUp.map(\.element)).sorted { $0.promise > $1.promise }
    }

    /// One object's candidates, hottest first. There is at least one.
    func peaks(ofRow row: Int) -> [Candidate] {
        let least = min(HeatMap.leastHeat, rows[row].map(\.heat).max() ?? 0)
        let warm = rows[row].filter { $0.heat >= least }
        var free = Array(warm.indices)
        var peaks: [Candidate] = []
        while peaks.count < HeatMap.mostCopies, let hottest = free.max(by: { warm[$0].heat < warm[$1].heat }) {
            let peak = warm[hottest]
            let isVoter = warm.indices.map { $0 == hottest || warm[$0].box.overlap(peak.box) > HeatMap.votesAbove }
            let voters = warm.indices.filter { isVoter[$0] }.map { warm[$0] }
            let box = Corners(meanOf: voters.map { ($0.box, exp(min($0.heat - peak.heat, 0))) })
            peaks.append(Candidate(row: row, heat: peak.heat, box: box, isBest: peaks.isEmpty))
            free.removeAll { cell in
                let own = warm[cell].box
                return isVoter[cell] || box.surrounds(own.middle) || own.overlap(box) > HeatMap.sameThingAbove
            }
        }
        return peaks
    }
}

/// A place where the scan puts one object.
struct Candidate {
    static let sameCropAbove = 0.6
    /// Of each object's best candidate, so that copies of one thing do not crowd out the others.
    private static let headStart = 1.5
    /// Of the trunk, for closer looks.
    private static let usualCalls = 2
    private static let mostLooks = 48

    /// Among the sought objects.
    let row: Int
    let heat: Double
    let box: Corners
    let isBest: Bool

    var promise: Double { heat + (isBest ? Candidate.headStart : 0) }

    /// Candidates of different objects at one place share a look.
    static func placesToLook(_ candidates: [Candidate], looksACall: Int) -> [Corners] {
        var places: [Corners] = []
        for candidate in candidates {
            // Past the usual number of calls, only a strong candidate is worth another.
            let needsCall = places.count >= usualCalls * looksACall && places.count.isMultiple(of: looksACall)
            if places.count == mostLooks || (needsCall && candidate.promise < HeatMap.strongHeat) { break }
            let isNew = places.allSatisfy { $0.overlap(candidate.box) < sameCropAbove }
            if isNew, candidate.heat >= HeatMap.leastHeat { places.append(candidate.box) }
        }
        return places
    }
}
