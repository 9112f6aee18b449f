import Foundation

/// Turns the answers for a camera's frames into one steady state, from past frames only.
///
/// The rule is that of docs/guides/web.md. Make a new smoother when the camera restarts or the objects change.
public struct Smoother: Sendable {
    public enum State: Equatable, Sendable {
        /// Too early to say. Not worth announcing.
        case looking
        case object(String)
        /// None of the taught objects has been in view for a while.
        case noneOfThese
    }

    /// The seconds over which evidence fades.
    public var memory = 0.6
    /// The most that one frame counts for, so that one frame is never enough.
    public var maxStep = 0.4
    /// The evidence at which an object is named.
    public var enter = 0.45
    /// The evidence under which a named object is dropped.
    public var leave = 0.2
    /// The seconds with no object before the state is `noneOfThese`.
    public var quiet = 1.5

    private var evidence: [String: Double] = [:]
    private var held: String?
    private var lastFrame: TimeInterval?
    private var lastHeld: TimeInterval?

    public init() {}

    /// - Parameter time: When the frame was taken, in seconds on any clock that does not go back.
    public mutating func update(_ prediction: Prediction, at time: TimeInterval) -> State {
        var votes = prediction.scores.mapValues { _ in 0.0 }
        if let label = prediction.label { votes[label] = prediction.scores[label] }
        return update(votes: votes, at: time)
    }

    /// `votes` has every object's evidence in this frame, from 0 to 1.
    @_spi(Demo)
    public mutating func update(votes: [String: Double], at time: TimeInterval) -> State {
        let elapsed = lastFrame.map { max(0, time - $0) } ?? 0.25
        let step = min(1 - exp(-elapsed / memory), maxStep)
        lastFrame = time

        var next: [String: Double] = [:]
        for (name, vote) in votes {
            let before = evidence[name] ?? 0
            next[name] = before + step * (vote - before)
        }
        evidence = next

        if let name = held, evidence[name] ?? 0 < leave { held = nil }
        if let top = evidence.max(by: { ($0.value, $1.key) < ($1.value, $0.key) }), top.value >= enter {
            held = top.key
        }
        if held != nil || lastHeld == nil { lastHeld = time }
        if let held { return .object(held) }
        return time - (lastHeld ?? time) >= quiet ? .noneOfThese : .looking
    }
}
