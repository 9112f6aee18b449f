@_spi(Demo) import FewShotMobile
import Foundation

#if canImport(CoreGraphics)
    import CoreGraphics
#endif

/// One object from frame to frame: whether it is in view, how surely, and where.
struct Trail {
    /// A sure thing moves further than this share of the view only to a sure sighting, and after a frame that missed it.
    static let longestStep = 0.25

    private(set) var isInView = false
    private(set) var isSure = false
    /// The instance that it followed in the latest frame, if any.
    private(set) var latest: Seen?
    /// Where it was last seen.
    private(set) var box: CGRect?
    private var anySighting = Smoother()
    private var sureSighting = Smoother()

    /// `instances` are this object's, best first.
    mutating func update(_ instances: [Seen], at time: TimeInterval) {
        latest = choose(among: instances)
        if let latest { box = latest.box }
        isInView = anySighting.holds(latest != nil, at: time)
        isSure = sureSighting.holds(latest?.isSure == true, at: time)
    }

    /// Of two copies it keeps to the one that it has been following.
    private func choose(among instances: [Seen]) -> Seen? {
        func step(_ seen: Seen) -> Double {
            guard isInView, let box, let next = seen.box else { return 0 }
            return hypot(Double(next.midX - box.midX), Double(next.midY - box.midY))
        }
        let wasMissed = latest == nil
        let allowed = instances.filter { !isSure || step($0) <= Trail.longestStep || ($0.isSure && wasMissed) }
        let nearestFirst = allowed.sorted { step($0) < step($1) }
        return nearestFirst.first(where: \.isSure) ?? nearestFirst.first
    }
}

extension Smoother {
    /// By the package's rule, so no single frame announces a thing or drops it.
    fileprivate mutating func holds(_ vote: Bool, at time: TimeInterval) -> Bool {
        update(votes: ["it": vote ? 1 : 0], at: time) == .object("it")
    }
}
