import FewShotMobile
import Foundation

#if canImport(CoreGraphics)
    import CoreGraphics
#endif

/// Naming's check on finding, which can be sure of a thing that the frame cuts off, or that was never taught.
///
/// It is for one stream of frames, or one photo. A thing that naming denies is only "maybe", until naming agrees.
struct SecondOpinion {
    /// What naming made of a whole picture.
    struct Naming {
        let matches: [String: Double]
        /// Of its best answer.
        let box: CGRect?
    }

    /// Naming denies a thing that it gives a lower match.
    static let leastMatch = 0.1
    /// It looks at few places, so a denial counts only where its own answer overlaps the thing by more than this.
    static let samePlaceAbove = 0.3
    /// A thing that has been out of view for this long is checked afresh.
    static let forgetSeconds = 1.5

    private var verdicts: [String: (isDenied: Bool, time: TimeInterval)] = [:]

    /// Takes what the next frame shows. True if a thing has become sure, so that naming must be heard at once.
    mutating func notices(_ found: [Seen], at time: TimeInterval) -> Bool {
        for each in found { verdicts[each.name]?.time = time }
        verdicts = verdicts.filter { time - $0.value.time < SecondOpinion.forgetSeconds }
        return found.contains { $0.isSure && verdicts[$0.name] == nil }
    }

    /// A thing that has passed once is not denied later.
    mutating func hear(_ naming: Naming, of found: [Seen], at time: TimeInterval) {
        for (name, instances) in Dictionary(grouping: found.filter(\.isSure), by: \.name) {
            let isSuspect = verdicts[name]?.isDenied ?? instances.allSatisfy(naming.isAbout)
            verdicts[name] = (isSuspect && naming.matches[name, default: 0] < SecondOpinion.leastMatch, time)
        }
    }

    func deniesAny(of found: [Seen]) -> Bool { found.contains { $0.isSure && denies($0) } }

    /// What is denied comes last, so that a rival for its place is said instead.
    func applied(to found: [Seen]) -> [Seen] {
        let denied = found.filter(denies).map { Seen(name: $0.name, isSure: false, box: $0.box, match: $0.match) }
        return found.filter { !denies($0) } + denied
    }

    private func denies(_ thing: Seen) -> Bool { verdicts[thing.name]?.isDenied == true }
}

extension SecondOpinion.Naming {
    init(_ prediction: Prediction) { self.init(matches: prediction.objects.mapValues(\.match), box: prediction.box) }

    fileprivate func isAbout(_ thing: Seen) -> Bool {
        guard let box, let other = thing.box else { return false }
        return box.overlap(other) > SecondOpinion.samePlaceAbove
    }
}
