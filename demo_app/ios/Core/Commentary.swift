import FewShotMobile
import Foundation

/// Decides what Recognise says of a stream of views, and when that is worth saying.
struct Commentary {
    /// How long a new doubtful thing must stay before it is said. It often becomes sure meanwhile.
    static let maybeSeconds = 0.75
    /// How long any other change must last, except a new sure thing, which is said at once.
    static let settleSeconds = 1.5
    /// The time that is left for saying each thing of a sentence, before the next sentence.
    static let sayingSeconds = 1.25

    /// What was last worth saying.
    private(set) var said: (summary: Summary, time: TimeInterval)?
    private var trails: [String: Trail] = [:]
    /// Of `trails`, in the order in which they were first seen.
    private var names: [String] = []
    private var current: (summary: Summary, since: TimeInterval)?
    private var lastDark = -TimeInterval.infinity
    private var lastAmbiguous = -TimeInterval.infinity
    private var lastSharp = -TimeInterval.infinity

    /// What to show, which is nil while it is too early to say that nothing is there, and whether to say it.
    mutating func update(_ sight: Sight, at time: TimeInterval) -> (summary: Summary?, isNews: Bool) {
        let steady = Sight(seen: steadyThings(sight.seen, at: time), reason: steadyReason(sight.reason, at: time))
        let summary = Summary(steady, before: current?.summary.things ?? [])
        let since = current.flatMap { $0.summary.hasGist(of: summary) ? $0.since : nil } ?? time
        current = (summary, since)
        let isSettled = time - since >= wait(for: summary)
        let isNews = isSettled && isWorthSaying(summary, at: time)
        if isNews { said = (summary, time) }
        return (isSettled || !summary.things.isEmpty ? summary : nil, isNews)
    }

    /// Those that this frame shows come first, best first. A thing that was sure stays so while it is in view.
    private mutating func steadyThings(_ seen: [Seen], at time: TimeInterval) -> [Seen] {
        var met: Set<String> = []
        var steady: [Seen] = []
        for name in seen.map(\.name) + names where met.insert(name).inserted {
            if trails[name] == nil { names.append(name) }
            var trail = trails[name] ?? Trail()
            trail.update(seen.filter { $0.name == name }, at: time)
            trails[name] = trail
            let wasSure = current?.summary.things.contains { $0.seen.name == name && $0.seen.isSure } == true
            if trail.isInView { steady.append(Seen(name: name, isSure: trail.isSure || wasSure, box: trail.box)) }
        }
        return steady
    }

    /// One dark frame is enough to withhold "none of your things". Blur comes with every move, so it must last.
    private mutating func steadyReason(_ reason: Prediction.Reason?, at time: TimeInterval) -> Prediction.Reason? {
        if reason == .dark { lastDark = time }
        if reason == .ambiguous { lastAmbiguous = time }
        if reason != .blurred { lastSharp = time }
        if time - lastDark < Commentary.settleSeconds { return .dark }
        if time - lastSharp >= Commentary.settleSeconds { return .blurred }
        return time - lastAmbiguous < Commentary.settleSeconds ? .ambiguous : nil
    }

    private func wait(for summary: Summary) -> TimeInterval {
        let old = said?.summary.things.map(\.seen) ?? []
        let fresh = summary.things.map(\.seen).filter { new in
            !old.contains { $0.name == new.name && ($0.isSure || !new.isSure) }
        }
        if fresh.isEmpty { return Commentary.settleSeconds }
        return fresh.contains(where: \.isSure) ? 0 : Commentary.maybeSeconds
    }

    /// A name is said only on a frame that shows it, since it may be on its way out.
    private func isWorthSaying(_ summary: Summary, at time: TimeInterval) -> Bool {
        guard summary.things.allSatisfy({ trails[$0.seen.name]?.latest != nil }) else { return false }
        guard let said else { return true }
        let isStillSaying = time - said.time < Commentary.sayingSeconds * Double(said.summary.things.count)
        return !isStillSaying && !summary.hasGist(of: said.summary)
    }
}
