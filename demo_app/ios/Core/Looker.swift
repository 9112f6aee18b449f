import FewShotMobile
import Foundation

/// Asks the model what a stream of frames or a photo shows. One that has no finder can only judge a picture as a whole.
@MainActor
final class Looker {
    /// How often a view that shows nothing is judged as a whole too.
    private static let namingSeconds = 1.0

    private let recognizer: Recognizer
    /// Nil for every object.
    private let name: String?
    private let bars: Bars
    private let edition: Int
    private var follower: Follower?
    private var opinion = SecondOpinion()
    private var named: (time: TimeInterval, hadThing: Bool, reason: Prediction.Reason?) = (-.infinity, false, nil)

    init?(_ library: Library, seeking name: String? = nil, strictness: Double) {
        guard let recognizer = library.recognizer else { return nil }
        self.recognizer = recognizer
        self.name = name
        bars = Bars.of(strictness: strictness, canFind: recognizer.canFind)
        edition = library.edition
    }

    /// False once the things or the setting have changed, when a stream needs a new one.
    func isCurrent(in library: Library, strictness: Double) -> Bool {
        edition == library.edition && bars == Bars.of(strictness: strictness, canFind: recognizer.canFind)
    }

    /// What the next frame shows.
    func see(_ photo: Photo, at time: TimeInterval) async throws -> (sight: Sight, look: Look) {
        async let measuring = Look(photo)
        let found = try await follow(photo)
        let (seen, reason) = try await name == nil ? withNaming(found, in: photo, at: time) : (found, nil)
        let look = await measuring
        return (Sight(seen: seen, reason: look.reason(given: reason), tint: look.tint), look)
    }

    /// What one picked photo shows.
    func examine(_ photo: Photo) async throws -> Sight {
        async let look = Look(photo)
        let bars = self.bars.ofOnePhoto
        let prediction = try await recognizer.predict(photo, strictness: bars.sure)
        var seen = bars.seen(name ?? prediction.best, in: prediction)
        if recognizer.canFind {
            let found = try await recognizer.find(photo, names: name.map { [$0] }, strictness: bars.maybe)
            let unchecked = bars.seen(in: found)
            var opinion = SecondOpinion()
            opinion.hear(.init(prediction), of: unchecked, at: 0)
            seen = bars.joined(opinion.applied(to: unchecked), with: prediction).filter { $0.name == name ?? $0.name }
        }
        return Sight(seen: seen, reason: await look.reason(given: prediction.reason))
    }

    private func follow(_ photo: Photo) async throws -> [Seen] {
        guard recognizer.canFind else {
            guard let name else { return [] }
            return bars.seen(name, in: try await recognizer.predict(photo))
        }
        if follower == nil { follower = try await recognizer.follow(names: name.map { [$0] }, strictness: bars.maybe) }
        return bars.seen(in: try await follower?.see(photo) ?? [])
    }

    /// The frame is named as a whole too, to check a thing that has become sure, and while none is.
    private func withNaming(_ unchecked: [Seen], in photo: Photo, at time: TimeInterval) async throws
        -> (seen: [Seen], reason: Prediction.Reason?)
    {
        let isNew = opinion.notices(unchecked, at: time)
        let isDue = !recognizer.canFind || named.hadThing || time - named.time >= Looker.namingSeconds
        let isInDoubt = !unchecked.contains(where: \.isSure) || opinion.deniesAny(of: unchecked)
        let asks = isNew || (isDue && isInDoubt)
        let prediction = asks ? try await recognizer.predict(photo, strictness: bars.sure) : nil
        if let prediction { opinion.hear(.init(prediction), of: unchecked, at: time) }
        let found = opinion.applied(to: unchecked)
        let isAnySure = found.contains(where: \.isSure)
        let seen = bars.joined(found, with: isAnySure ? nil : prediction)
        if let prediction { named = (time, seen.count > found.count, prediction.reason) }
        return (seen, isAnySure ? nil : named.reason)
    }
}

extension Bars {
    /// Naming tells look-alikes apart better than finding does, so its answer comes first among equals.
    fileprivate func joined(_ found: [Seen], with prediction: Prediction?) -> [Seen] {
        let all = (prediction.map { seen($0.best, in: $0) } ?? []) + found
        return all.filter(\.isSure) + all.filter { !$0.isSure }
    }
}

extension Look {
    /// A bare wall has no sharp edge either, and holding still would not help.
    fileprivate func reason(given reason: Prediction.Reason?) -> Prediction.Reason? {
        if quality.isDark { return .dark }
        return reason == .dark || (reason == .blurred && showsNothing()) ? nil : reason
    }
}
