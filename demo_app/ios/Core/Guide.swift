import Foundation

#if canImport(CoreGraphics)
    import CoreGraphics
#endif

/// Which way a thing lies, and how far.
struct Bearing: Equatable {
    enum Direction {
        case left, right, up, down, ahead
    }

    enum Distance {
        case far, midway, near
    }

    let direction: Direction
    let distance: Distance

    var isHere: Bool { direction == .ahead && distance == .near }
}

/// What Find tells the person now.
struct Cue: Equatable {
    enum State {
        case looking, absent, dark, lost, maybe, sure
    }

    let state: State
    /// Where it is, or where it was lost. A model that does not locate gives none.
    var bearing: Bearing?
    /// Only while it is in view.
    var box: CGRect?

    /// Pulses come from the thing's side, faster and higher as it nears the middle and grows. A doubt halves their rate.
    var signal: (pulse: Pulse, period: TimeInterval)? {
        guard state == .sure || state == .maybe else { return nil }
        var nearness = 0.5
        if let box {
            let centred: Double = 1 - 2 * max(abs(box.rightwards), abs(box.downwards))
            nearness = 0.7 * centred + 0.3 * min(1, box.longerSide / Guide.nearFrom)
        }
        let pitch: Double = 440 * exp2(1.5 * nearness)
        let pulse = Pulse(pitch: pitch, pan: 2 * (box?.rightwards ?? 0), strength: 0.4 + 0.6 * nearness)
        let period: Double = 0.9 - 0.72 * nearness
        return (pulse, state == .maybe ? 2 * period : period)
    }
}

/// Leads a person to one object: which way it lies, how far, and where it last was. Lengths are shares of the view.
struct Guide {
    /// The last frame that surely showed the thing right in front.
    private struct Arrival {
        let cue: Cue
        let size: Double
        let tint: [Double]
        let time: TimeInterval
        /// When the view last had that tint.
        var alike: TimeInterval
    }

    /// How far from the middle still counts as ahead. A quarter of the thing's own side does too.
    static let slack = 0.15
    static let farBelow = 0.2
    /// What a thing within reach fills.
    static let nearFrom = 0.55
    /// A thing must pass back over one of those lines by this much, so that a shaking hand does not change the words.
    static let margin = 0.05
    /// Before this, it is too early to say that a thing is not there.
    static let lookingSeconds = 1.5
    /// Any longer, and a person who turns that way turns far past it.
    static let lostSeconds = 3.0
    /// In levels of any channel: how much the middle of the view may change and still be the thing.
    static let tintWithin = 40.0
    static let tintSeconds = 1.0
    static let overfilledSeconds = 15.0

    private var trail = Trail()
    private var cue = Cue(state: .looking)
    private var started: TimeInterval?
    private var arrival: Arrival?
    /// Its time is that of the frame after, so that however slowly frames come, one says that the thing is lost.
    private var lastSure: (bearing: Bearing?, time: TimeInterval)?

    /// `sight.seen` holds the instances of the one object that is sought.
    mutating func update(_ sight: Sight, at time: TimeInterval) -> Cue {
        started = started ?? time
        if cue.state == .sure { lastSure = (cue.bearing, time) }
        trail.update(sight.seen, at: time)
        cue = overfilled(sight, at: time) ?? inView(sight, at: time) ?? outOfView(sight, at: time)
        return cue
    }

    /// A thing that overfills the view is not found, or only a part of it is. It is taken to be there for as long as the
    /// middle of the view keeps its colour, which turning away changes.
    private mutating func overfilled(_ sight: Sight, at time: TimeInterval) -> Cue? {
        guard var held = arrival else { return nil }
        if zip(sight.tint, held.tint).allSatisfy({ abs($0 - $1) <= Guide.tintWithin }) { held.alike = time }
        let isFoundWhole = trail.latest?.isSure == true && trail.latest?.box?.longerSide ?? 0 >= held.size / 2
        let isOver = time - held.alike >= Guide.tintSeconds || time - held.time >= Guide.overfilledSeconds
        arrival = isFoundWhole || isOver ? nil : held
        return arrival?.cue
    }

    private mutating func inView(_ sight: Sight, at time: TimeInterval) -> Cue? {
        guard trail.isInView else { return nil }
        // A frame that misses it changes nothing, so a thing that leaves is not called doubtful on its way out.
        guard let latest = trail.latest else { return cue }
        let state: Cue.State = trail.isSure ? .sure : .maybe
        guard let box = trail.box else { return Cue(state: state) }
        let before = cue.box == nil ? nil : cue.bearing
        let bearing = Bearing(
            direction: Guide.direction(of: box, before: before?.direction),
            distance: Guide.distance(of: box, before: before?.distance))
        let next = Cue(state: state, bearing: bearing, box: box)
        if trail.isSure, latest.isSure, bearing.isHere {
            arrival = Arrival(cue: next, size: box.longerSide, tint: sight.tint, time: time, alike: time)
        }
        return next
    }

    private func outOfView(_ sight: Sight, at time: TimeInterval) -> Cue {
        if sight.reason == .dark { return Cue(state: .dark) }
        if let lastSure, let bearing = lastSure.bearing, time - lastSure.time < Guide.lostSeconds {
            return Cue(state: .lost, bearing: bearing)
        }
        let isEarly = cue.state == .looking && time - (started ?? time) < Guide.lookingSeconds
        return Cue(state: isEarly ? .looking : .absent)
    }

    private static func direction(of box: CGRect, before: Bearing.Direction?) -> Bearing.Direction {
        func beyond(_ offset: Double, side: CGFloat) -> Double {
            abs(offset) - max(slack, Double(side) / 4) - (before == .ahead ? margin : 0)
        }
        let (across, along) = (beyond(box.rightwards, side: box.width), beyond(box.downwards, side: box.height))
        if across <= 0, along <= 0 { return .ahead }
        let sideways: Bearing.Direction = box.rightwards < 0 ? .left : .right
        let upright: Bearing.Direction = box.downwards < 0 ? .up : .down
        // One way is finished before the other is begun.
        if before == upright, along > 0 { return upright }
        if before == sideways, across > 0 { return sideways }
        return across >= along ? sideways : upright
    }

    private static func distance(of box: CGRect, before: Bearing.Distance?) -> Bearing.Distance {
        if box.longerSide >= nearFrom - (before == .near ? margin : 0) { return .near }
        return box.longerSide < farBelow + (before == .far ? margin : 0) ? .far : .midway
    }
}
