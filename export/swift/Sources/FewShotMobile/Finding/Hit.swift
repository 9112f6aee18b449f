/// One object at one place.
struct Hit {
    /// Added to the odds of a candidate that had no closer look, so that it is never announced.
    static let unseenOdds = -8.0
    /// The boxes of the two ends of a long thing share little.
    private static let partAbove = 0.35

    let label: Int
    /// The logit of its match.
    let odds: Double
    /// In the photo's pixels.
    let box: Corners

    /// Whether both show the same instance of the same object.
    func isOne(with other: Hit) -> Bool { label == other.label && box.nesting(other.box) > Hit.partAbove }

    /// Best first, without those that are a better one again, or a part of it.
    static func distinct(_ hits: [Hit]) -> [Hit] {
        var kept: [Hit] = []
        for hit in hits.sorted(by: { ($1.odds, $0.label) < ($0.odds, $1.label) })
        where !kept.contains(where: hit.isOne) {
            kept.append(hit)
        }
        return kept
    }
}
