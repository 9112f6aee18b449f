import Foundation

/// What the judge makes of one look, for every object.
struct Verdict {
    /// The certainty of an object that is not on the shortlist. Its logit is the shortlist's least, and this more.
    private static let passedOver: Float = -10

    let logits: Vector
    let match: [Float]
    let kept: [Float]
    /// Of the objects on the shortlist, in shares of the photo.
    let boxes: [Int: Corners]
    /// The first object with the highest logit, with its box.
    let leader: (object: Int, box: Corners)

    /// `logits` and `certainty` are the judge's, in the order of the look's shortlist.
    init(of look: Namer.Look, logits: [Float], certainty: [Float]) {
        let least = Double(logits.min() ?? 0) + Double(Verdict.passedOver)
        var allLogits = Vector(repeating: least, count: look.kept.count)
        var allCertainty = [Float](repeating: Verdict.passedOver, count: look.kept.count)
        for (row, object) in look.shortlist.enumerated() {
            allLogits[object] = Double(logits[row])
            allCertainty[object] = certainty[row]
        }
        self.logits = allLogits
        match = zip(allCertainty, look.kept).map { chance(of: Double($0)) * $1 }
        kept = look.kept
        boxes = Dictionary(uniqueKeysWithValues: zip(look.shortlist, look.boxes))
        let first = logits.indices.min { (-logits[$0], look.shortlist[$0]) < (-logits[$1], look.shortlist[$1]) } ?? 0
        leader = (look.shortlist[first], look.boxes[first])
    }
}

/// Odds are held within this. Beyond it, rounding would decide which of two looks has the better match.
private let mostOdds = 12.0

func chance(of odds: Double) -> Float { Float(sigmoid(min(max(odds, -mostOdds), mostOdds))) }
