/// What a closer look at one place says of every taught row, "none of these" included.
struct CloserLook {
    /// A look's odds.
    private static let sureFrom = 1.0
    private static let partAbove = 0.5
    /// For each unit by which the whole is surer than the part.
    private static let support = 2.0
    private static let mostSupport = 6.0

    let odds: Vector
    let boxes: [Corners]
    /// The odds that the place is a part of a thing that another look saw.
    var claim = -Double.infinity

    /// The first row with the highest odds.
    var leader: Int { odds.indices.max { odds[$0] < odds[$1] } ?? 0 }

    /// A dog's ear, seen alone, may be most like another dog. It lies within a surer sighting, which adds to its odds.
    ///
    /// A small thing that lies on a large one keeps its name, since in its own look the large one is far behind.
    static func withClaims(_ looks: [CloserLook]) -> [CloserLook] {
        let leaders = looks.map { look -> (row: Int, odds: Double, box: Corners) in
            let row = look.leader
            return (row, look.odds[row], look.boxes[row])
        }
        return zip(looks, leaders).map { look, part in
            var claimed = look
            for whole in leaders where whole.row != part.row && whole.odds >= sureFrom && whole.odds > part.odds {
                guard part.box.share(inside: whole.box) > partAbove else { continue }
                let added = min(support * (whole.odds - part.odds), mostSupport)
                claimed.claim = max(claimed.claim, look.odds[whole.row] + added)
            }
            return claimed
        }
    }
}
