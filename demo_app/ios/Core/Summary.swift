import FewShotMobile
import Foundation

#if canImport(CoreGraphics)
    import CoreGraphics
#endif

/// What Recognise makes of one view. With no things and no help, it shows none of the person's things.
struct Summary: Equatable {
    enum Place: CaseIterable {
        case left, middle, right
    }

    struct Mention: Equatable {
        let seen: Seen
        /// Nil under a model that does not locate.
        let place: Place?
    }

    /// How far from the middle, as a share of the view, still counts as the middle.
    static let middle = 0.15
    /// A thing must pass back over that line by this much to change its place.
    static let margin = 0.05
    /// Two names whose boxes overlap by more than this are rivals for one thing.
    static let rivalsAbove = 0.5

    /// Each name once, from left to right.
    let things: [Mention]
    /// What would help, where nothing is sure.
    let help: Hint?

    /// `before` is what was made of the frame before.
    init(_ sight: Sight, before: [Mention] = []) {
        var kept: [Mention] = []
        for seen in sight.seen where !kept.contains(where: { Summary.areRivals($0.seen, seen) }) {
            let old = before.first { $0.seen.name == seen.name }?.place
            kept.append(Mention(seen: seen, place: seen.box.map { Summary.place(of: $0, before: old) }))
        }
        func order(_ thing: Mention) -> (Int, Double) {
            (Place.allCases.firstIndex { $0 == thing.place } ?? Place.allCases.count, thing.seen.box?.rightwards ?? 0)
        }
        things = kept.sorted { order($0) < order($1) }
        help = Summary.help(for: kept.map(\.seen), reason: sight.reason)
    }

    /// Its things, and the other places where one of them is surely seen.
    func boxed(among seen: [Seen]) -> [Seen] {
        let named = things.map(\.seen)
        let copies = seen.filter { copy in
            guard copy.isSure, let box = copy.box, named.contains(where: { $0.name == copy.name }) else { return false }
            return named.allSatisfy { $0.box?.overlap(box) == 0 }
        }
        return named + copies
    }

    /// Whether both would tell a listener the same.
    func hasGist(of other: Summary) -> Bool {
        guard things.count == other.things.count else { return false }
        guard !things.isEmpty else { return help == other.help }
        return things.allSatisfy { own in
            other.things.contains {
                $0.seen.name == own.seen.name && $0.seen.isSure == own.seen.isSure && $0.place == own.place
            }
        }
    }

    private static func areRivals(_ first: Seen, _ second: Seen) -> Bool {
        guard first.name != second.name, let box = first.box, let other = second.box else { return true }
        return box.overlap(other) > rivalsAbove
    }

    private static func place(of box: CGRect, before: Place?) -> Place {
        let side: Place = box.rightwards < 0 ? .left : .right
        var reach = middle
        if before == .middle { reach += margin }
        if before == side { reach -= margin }
        return abs(box.rightwards) <= reach ? .middle : side
    }

    private static func help(for things: [Seen], reason: Prediction.Reason?) -> Hint? {
        if things.contains(where: \.isSure) { return nil }
        if reason == .dark { return .tooDark }
        if reason == .blurred { return .blurred }
        if things.isEmpty { return nil }
        let isNear = things.allSatisfy { $0.box?.longerSide ?? 0 >= Guide.nearFrom }
        return reason == .ambiguous || isNear ? .anotherSide : .closer
    }
}
