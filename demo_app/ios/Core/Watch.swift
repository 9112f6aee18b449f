import FewShotMobile
import Foundation
import Observation

/// The recognising screen: it says all the things that the camera sees, once for each change.
@MainActor
@Observable
final class Watch {
    let picked: PickedPhoto
    /// Held while the person chooses which of several names was wrong. The last is for a thing that was missed.
    var choices: [Dispute]?
    /// Held while the person chooses the right object.
    var dispute: Dispute?
    private var live: (summary: Summary, boxed: [Seen])?
    private var failure: String?
    /// The id of the thing that the person has been asked to point at.
    private var aim: String?

    private let library: Library
    @ObservationIgnored private var looker: Looker?
    @ObservationIgnored private var commentary = Commentary()
    @ObservationIgnored private var latest: Photo?
    /// By name.
    @ObservationIgnored private var witnesses: [String: Witness] = [:]

    init(library: Library) {
        self.library = library
        picked = PickedPhoto(library: library) { Summary($0).text(isPicked: true) }
    }

    var aimedAt: Profile.Object? { library.objects.first { $0.id == aim } }

    var caption: String {
        if let aimedAt { return t("Point the camera at %@, then choose Add this view.", aimedAt.name) }
        return picked.caption ?? failure ?? live?.summary.text() ?? t("Looking…")
    }

    /// Every instance of the things that it names.
    var boxed: [Seen] {
        guard picked.photo != nil else { return live?.boxed ?? [] }
        return picked.sight.map { Summary($0).boxed(among: $0.seen) } ?? []
    }

    /// Whether frames are to be answered.
    private var isWatching: Bool { dispute == nil && choices == nil && aimedAt == nil && picked.photo == nil }

    func sayAgain() { library.feedback.say(caption) }

    /// Forgets what the camera has shown, as when it has stopped.
    func pause() {
        (looker, commentary, latest, witnesses) = (nil, Commentary(), nil, [:])
        (live, failure) = (nil, nil)
    }

    func restart() {
        pause()
        picked.close()
        (choices, dispute, aim) = (nil, nil, nil)
    }

    func see(_ photo: Photo, at time: TimeInterval, strictness: Double) async {
        if looker?.isCurrent(in: library, strictness: strictness) != true {
            pause()
            looker = Looker(library, strictness: strictness)
        }
        latest = photo
        guard isWatching, let asked = looker else { return }
        do {
            let sight = try await asked.see(photo, at: time).sight
            if asked === looker, isWatching { show(sight, of: photo, at: time) }
        } catch {
            guard asked === looker, !(error is CancellationError), failure != message(of: error) else { return }
            (commentary, witnesses, live, failure) = (Commentary(), [:], nil, message(of: error))
            sayAgain()
        }
    }

    func disputeAnswer() {
        let all = disputes()
        guard all.count > 1 else { return choose(all[0]) }
        choices = all
        library.feedback.sayAloud(t("I named several things. Choose the name that was wrong."))
    }

    func choose(_ chosen: Dispute) {
        (choices, dispute) = (nil, chosen)
        library.feedback.sayAloud(chosen.question)
    }

    /// Teaches the disputed view as `thing`, or as "none of these" for nil. With no such view it asks for one.
    func correct(_ dispute: Dispute, to thing: Profile.Object?) async {
        restart()
        if let photo = dispute.photo {
            _ = await teach(photo, as: thing)
        } else if let thing {
            aim = thing.id
            sayAgain()
        }
    }

    func addView() async {
        guard let aimedAt else { return }
        guard let latest else { return library.feedback.say(sentences(Hint.blank.text, t("No photo was kept."))) }
        if await teach(latest, as: aimedAt) { restart() }
    }

    /// One for each name last said, and with several, one more for what was missed.
    private func disputes() -> [Dispute] {
        let photo = picked.photo
        let summary = photo == nil ? commentary.said?.summary : picked.sight.map { Summary($0) }
        guard let summary else { return [Dispute(said: nil)] }
        let words = summary.text(isPicked: photo != nil)
        guard !summary.things.isEmpty else { return [Dispute(said: words, photo: photo)] }
        let named: [Dispute] = summary.things.compactMap { thing in
            let witness = photo.map { Witness(seen: thing.seen, photo: $0) } ?? witnesses[thing.seen.name]
            return witness?.dispute(closeUp: library.recognizer?.canFind == true)
        }
        return named.count == 1 ? named : named + [Dispute(said: words)]
    }

    private func teach(_ photo: Photo, as thing: Profile.Object?) async -> Bool {
        let look = await Task.detached { Look(photo) }.value
        if look.showsNothing(isNone: thing == nil) {
            library.problem = sentences(Hint.framing(look)?.text, t("No photo was kept."))
            return false
        }
        let isTaught = await library.teach(thing?.name, takes: [[photo]])
        // What was said while it learned came from the old things.
        if isTaught { pause() }
        return isTaught
    }

    private func show(_ sight: Sight, of photo: Photo, at time: TimeInterval) {
        let (summary, isNews) = commentary.update(sight, at: time)
        (live, failure) = (summary.map { ($0, $0.boxed(among: sight.seen)) }, nil)

        let shown = summary?.things.map(\.seen.name) ?? []
        for name in shown {
            guard let best = sight.seen.first(where: { $0.name == name }) else { continue }
            let offered = Witness(seen: best, photo: photo, time: time)
            if witnesses[name]?.outweighs(offered) != true { witnesses[name] = offered }
        }
        let said = commentary.said?.summary.things.map(\.seen.name) ?? []
        witnesses = witnesses.filter { shown.contains($0.key) || said.contains($0.key) }

        guard isNews, let summary else { return }
        if summary.things.contains(where: \.seen.isSure) { library.feedback.play(.recognised) }
        sayAgain()
    }
}
