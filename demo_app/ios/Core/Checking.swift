@_spi(Demo) import FewShotMobile
import Foundation
import Observation

/// The end of teaching: the person points at the thing from further away, and may keep the views in which it is missed.
@MainActor
@Observable
final class Checking {
    private struct Missed {
        let photo: Photo
        let quality: PhotoQuality
        let time: TimeInterval
    }

    private static let viewsOffered = 3
    private static let viewsApartSeconds = 1.5

    /// Whether the screen is on the check.
    var isUnderWay: Bool { name != nil }
    private(set) var caption = Checking.instruction
    private(set) var boxed: [Seen] = []
    /// The views in which it was missed, while the person is asked whether to keep them.
    private(set) var offered: [Photo] = []
    /// The news of a check that has passed.
    private(set) var outcome: String?
    private var id: String?

    private let library: Library
    @ObservationIgnored private var looker: Looker?
    @ObservationIgnored private var check = Check()
    @ObservationIgnored private var pacer = Pacer(repeatAfter: .infinity)
    @ObservationIgnored private var missed: [Missed] = []

    init(library: Library) { self.library = library }

    private static var instruction: String { t("Put it down, step back, and point the camera at it.") }

    /// Of the thing that is checked. Nil once it has been deleted.
    var name: String? { library.objects.first { $0.id == id }?.name }

    func start(thing: String) {
        stop()
        id = thing
    }

    func stop() {
        tryAgain()
        (id, outcome) = (nil, nil)
    }

    func tryAgain() {
        offered = []
        pause()
    }

    /// For a camera that has stopped. Views that are on offer stay.
    func pause() {
        (looker, check, pacer, missed, boxed) = (nil, Check(), Pacer(repeatAfter: .infinity), [], [])
        if offered.isEmpty { caption = Checking.instruction }
    }

    func see(_ photo: Photo, at time: TimeInterval, strictness: Double) async {
        guard let name, offered.isEmpty, library.progress == nil else { return }
        if looker?.isCurrent(in: library, strictness: strictness) != true {
            pause()
            looker = Looker(library, seeking: name, strictness: strictness)
        }
        guard let asked = looker else { return }
        do {
            let (sight, look) = try await asked.see(photo, at: time)
            if asked === looker { judge(sight, of: photo, look: look, name: name, at: time) }
        } catch {
            guard asked === looker, !(error is CancellationError) else { return }
            stop()
            library.report(error)
        }
    }

    /// Teaches the views on offer, and then checks again. If that fails they stay on offer.
    func keepViews() async {
        guard let name, !offered.isEmpty else { return }
        if await library.teach(name, takes: [offered]) { tryAgain() }
    }

    private func judge(_ sight: Sight, of photo: Photo, look: Look, name: String, at time: TimeInterval) {
        let fault: Hint? = look.quality.isDark ? .tooDark : look.showsNothing() ? .blank : nil
        let verdict = check.update(sight.seen, isFit: fault == nil, at: time)
        if verdict == .tooNear {
            missed = []
        } else if fault == nil {
            note(Missed(photo: photo, quality: look.quality, time: time))
        }
        switch verdict {
        case .passed:
            let news = t("I found %@ from further away. It is ready.", name)
            stop()
            outcome = news
            library.feedback.play(.recognised)
            library.feedback.say(news)
        case .failed:
            (offered, boxed) = (missed.map(\.photo), [])
            caption = t(
                "I did not find %@. If it was in the middle of the view, I can learn from %@ of it.", name,
                counted(offered.count, "photo"))
            library.feedback.say(caption)
        case .tooNear, .looking:
            caption = verdict == .tooNear ? t("I see it. Move further back.") : fault?.text ?? Checking.instruction
            boxed = Array(sight.seen.prefix(1))
            if let text = pacer.due(caption, at: time) { library.feedback.say(text) }
        }
    }

    /// The latest are kept, since in the first the person is still stepping back.
    private func note(_ view: Missed) {
        if let last = missed.last, view.quality.isBlurred || view.time - last.time < Checking.viewsApartSeconds {
            return
        }
        guard !missed.contains(where: { view.quality.repeats($0.quality) }) else { return }
        missed = (missed.filter { !$0.quality.isBlurred } + [view]).suffix(Checking.viewsOffered)
    }
}
