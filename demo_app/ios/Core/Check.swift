import Foundation

/// The rule of the check that ends teaching: is the thing still found from further away?
struct Check {
    enum Verdict {
        case looking, tooNear, passed, failed
    }

    /// The share of the view under which a thing is far enough away.
    static let farBelow = 0.4
    /// How long it may go unfound, in frames that are fit to show it.
    static let seconds = 8.0
    /// A slow frame counts for no more than this, so that a slow phone gets several tries.
    static let longestFrameSeconds = 1.0

    private var trail = Trail()
    private var missedSeconds = 0.0
    private var lastFrame: TimeInterval?

    /// `seen` holds the instances of the thing. A frame that is dark or blank is not fit.
    mutating func update(_ seen: [Seen], isFit: Bool, at time: TimeInterval) -> Verdict {
        let elapsed = min(time - (lastFrame ?? time), Check.longestFrameSeconds)
        lastFrame = time
        trail.update(seen, at: time)
        if trail.isSure, let latest = trail.latest, latest.isSure {
            missedSeconds = 0
            return latest.box?.longerSide ?? 0 >= Check.farBelow ? .tooNear : .passed
        }
        if isFit { missedSeconds += elapsed }
        return missedSeconds >= Check.seconds ? .failed : .looking
    }
}
