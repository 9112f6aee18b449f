import FewShotMobile
import Foundation
import Observation

/// The finding screen. Frames change the cue, and the words and tones keep their own time, so neither waits for a scan.
@MainActor
@Observable
final class Search {
    private static let tick = Duration.milliseconds(30)

    let picked: PickedPhoto
    private(set) var cue = Cue(state: .looking)
    private var failure: String?

    private let id: String
    private let library: Library
    /// Nil while no frames come.
    @ObservationIgnored private var looker: Looker?
    @ObservationIgnored private var guide = Guide()
    @ObservationIgnored private var pacer = Pacer.forGuidance
    @ObservationIgnored private var lastPulse = -TimeInterval.infinity

    init(thing id: String, library: Library) {
        self.id = id
        self.library = library
        picked = PickedPhoto(library: library) { $0.whereInPhoto }
    }

    /// Nil once the thing has been deleted.
    var name: String? { library.objects.first { $0.id == id }?.name }

    var caption: String { name == nil ? t("That thing has been deleted.") : picked.caption ?? failure ?? cue.text }

    /// Where the thing is, if that is known.
    var boxed: [Seen] {
        if picked.photo != nil { return Array(picked.sight?.seen.prefix(1) ?? []) }
        guard let name, cue.box != nil else { return [] }
        return [Seen(name: name, isSure: cue.state == .sure, box: cue.box)]
    }

    /// For a camera that has stopped. What its last frame showed may no longer be so.
    func pause() {
        (looker, guide, pacer) = (nil, Guide(), .forGuidance)
        (cue, failure) = (Cue(state: .looking), nil)
    }

    func see(_ photo: Photo, at time: TimeInterval, strictness: Double) async {
        if looker?.isCurrent(in: library, strictness: strictness) != true {
            pause()
            looker = Looker(library, seeking: name, strictness: strictness)
        }
        guard name != nil, let asked = looker else { return }
        do {
            let sight = try await asked.see(photo, at: time).sight
            if asked === looker { (cue, failure) = (guide.update(sight, at: time), nil) }
        } catch {
            guard asked === looker, !(error is CancellationError) else { return }
            (guide, cue, failure) = (Guide(), Cue(state: .looking), message(of: error))
        }
    }

    /// `read` gives the photo, or nil if it cannot be read.
    func pick(strictness: Double, read: @MainActor () async -> Photo?) async {
        guard let name else { return library.feedback.say(caption) }
        await picked.open(seeking: name, strictness: strictness, read: read)
    }

    /// Speaks and sounds until its task is cancelled.
    func lead() async {
        let start = ContinuousClock.now
        while (try? await Task.sleep(for: Search.tick)) != nil { lead(at: (.now - start) / .seconds(1)) }
    }

    /// Gives whatever is due at this time.
    func lead(at time: TimeInterval) {
        guard looker != nil, picked.photo == nil else { return }
        if let (pulse, period) = cue.signal, time - lastPulse >= period {
            lastPulse = time
            library.feedback.play(pulse)
        }
        if let text = pacer.due(caption, at: time) { library.feedback.say(text) }
    }
}
