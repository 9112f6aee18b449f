import Foundation

/// The answer that the looks at one photo come to (docs/specifications/naming.md, "The answer").
///
/// The scores are of the most prominent thing. Each object's match and box are from its own best place.
struct Decision {
    private static let knownFrom = 0.5
    /// A thing that is surely in view too scores at least this share of the best score, and so ranks above the rest.
    private static let alsoSeen = 0.1

    let scores: [Float]
    private(set) var match: [Float]
    /// In shares of the photo.
    private(set) var boxes: [Corners]
    let kept: [Float]

    /// There is at least one verdict. `hottest` has each object's box for when no look gives it one.
    init(_ verdicts: [Verdict], hottest: [Corners]) {
        let leaders = verdicts.map { (box: $0.leader.box, match: Double($0.match[$0.leader.object])) }
        let chosen = verdicts[Decision.mostProminent(leaders)]
        scores = Decision.scores(of: chosen, among: verdicts)
        kept = chosen.kept
        match = hottest.map { _ in 0 }
        boxes = hottest
        for verdict in verdicts {
            for (object, box) in verdict.boxes where verdict.match[object] > match[object] { boxes[object] = box }
            match = zip(match, verdict.match).map { max($0, $1) }
        }
        boxes[chosen.leader.object] = chosen.leader.box
    }

    private static func scores(of chosen: Verdict, among verdicts: [Verdict]) -> [Float] {
        var scores = chosen.logits.softmax
        for verdict in verdicts {
            let object = verdict.leader.object
            let least = alsoSeen * Double(verdict.match[object]) * scores[chosen.leader.object]
            scores[object] = max(scores[object], least)
        }
        let total = scores.reduce(0, +)
        return scores.map { Float($0 / total) }
    }

    /// Of the things with an even match or better, the one that is largest and nearest the middle. Else the surest.
    static func mostProminent(_ things: [(box: Corners, match: Double)]) -> Int {
        let ranks: Vector = things.map { box, match in
            let offset = box.middle - Corners.whole.middle
            let prominence = box.area.squareRoot() * exp(-hypot(offset.x, offset.y))
            return match >= knownFrom ? 1 + match * prominence : match
        }
        return ranks.indices.max { ranks[$0] < ranks[$1] } ?? 0
    }

    /// For a photo with this frame, in which every box is at least a pixel across.
    func answer(in frame: Corners) -> Answer {
        let sides = boxes.flatMap { $0.placed(in: frame).sides(inSharesOf: frame) }
        return Answer(scores: scores, match: match, boxes: sides.map { Float($0) }, kept: kept)
    }
}
