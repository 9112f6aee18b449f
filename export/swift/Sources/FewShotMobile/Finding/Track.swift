/// What is remembered of one instance from frame to frame.
struct Track {
    /// The odds that make a place worth looking at again. They are below even, so that a doubtful thing is watched too.
    static let keptFrom = -2.0
    private static let sureFrom = 1.0
    private static let worthConfirming = -1.0
    /// Of a box's longer side, in a frame.
    private static let movingFrom = 0.08
    /// The median of three is what no single frame can sway.
    private static let looks = 3
    /// A place lies in several tiles, and only some of them show it at a size that the scan can see.
    private static let scans = 3
    /// How much of a box's correction is put down to the thing's own motion, and not to noise.
    private static let speedGain = 0.5

    let label: Int
    var box: Corners
    /// Since its last closer look.
    private(set) var framesUnseen = 0
    /// A frame, apart from the camera's.
    private var speed = Offset.zero
    /// Oldest first, as are `heats`. There are at least two.
    private var odds: Vector
    private var heats: Matrix

    /// `heat` is the scan's at that place, for each sought object.
    init(_ hit: Hit, heat: Vector, earlierOdds: Vector = [Hit.unseenOdds]) {
        label = hit.label
        box = hit.box
        odds = earlierOdds + [hit.odds]
        heats = [heat]
    }

    /// With the lower median of its odds.
    var hit: Hit { Hit(label: label, odds: odds.sorted()[(odds.count - 1) / 2], box: box) }
    var heat: Vector { heats.reduce(heats[0]) { zip($0, $1).map(max) } }
    var isGone: Bool { max(lastOdds, odds[odds.count - 2]) < Track.keptFrom }
    /// Whether it was looked for in this frame, in vain.
    var isMissed: Bool { framesUnseen == 0 && lastOdds < Track.keptFrom }
    /// Whether it is taken to be there, but its last look did not show it.
    var isMissing: Bool { lastOdds < Track.keptFrom && hit.odds > 0 }
    /// Whether its last two looks disagree, so that the next decides.
    var isUndecided: Bool { (lastOdds > 0) != (odds[odds.count - 2] > 0) }
    var isSure: Bool { hit.odds >= Track.sureFrom && lastOdds > 0 }
    /// Whether another look at the same view is unlikely to change what is known of it.
    var isSettled: Bool {
        let isUnconfirmed = odds.count < Track.looks && lastOdds > Track.worthConfirming
        let isMoving = max(abs(speed.x), abs(speed.y)) > Track.movingFrom * max(box.width, box.height)
        return !(isUnconfirmed || isMoving || isUndecided)
    }
    private var lastOdds: Double { odds[odds.count - 1] }

    /// On to the next frame. `shift` is the camera's.
    mutating func move(by shift: Offset) {
        box = box.moved(by: shift).moved(by: speed)
        framesUnseen += 1
    }

    /// `box` is where the scan puts it. A closer look sees too little round a thing to tell that it has grown.
    mutating func noteScan(heat: Vector, box: Corners?) {
        heats = (heats + [heat]).suffix(Track.scans)
        if let box { correct(to: box) }
    }

    /// A look that does not show the object says nothing of its box.
    mutating func noteLook(_ hit: Hit?) {
        odds = (odds + [hit?.odds ?? Hit.unseenOdds]).suffix(Track.looks)
        if let hit, hit.odds >= Track.keptFrom { correct(to: hit.box) } else { speed = .zero }
        framesUnseen = 0
    }

    /// It was missed in this frame because it has moved to there.
    mutating func jump(to hit: Hit, heat: Vector) {
        noteScan(heat: heat, box: hit.box)
        odds[odds.count - 1] = hit.odds
    }

    private mutating func correct(to seen: Corners) {
        let error: Offset = seen.middle - box.middle
        speed += error * Track.speedGain / Double(max(framesUnseen, 1))
        box = seen
    }
}
