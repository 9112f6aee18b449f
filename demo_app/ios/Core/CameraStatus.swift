import Observation

/// Whether the camera is giving frames. Each change that is shown is said too.
@MainActor
@Observable
final class CameraStatus {
    enum Problem: Error {
        case denied, unavailable, frozen

        var text: String {
            switch self {
            case .denied: t("The camera is off for this app. You can still use your photos.")
            case .unavailable: t("There is no camera. You can still use your photos.")
            case .frozen: t("The camera has frozen, so I can't see anything for now.")
            }
        }
    }

    private(set) var problem: Problem?
    private let feedback: any Feedback

    init(feedback: any Feedback) { self.feedback = feedback }

    /// Nil for a frame that has arrived.
    func show(_ next: Problem?) {
        guard next != problem else { return }
        problem = next
        feedback.say(next?.text ?? t("The camera is working again."))
    }

    /// For a screen that opens, which must be told of a problem afresh.
    func reset() { problem = nil }
}
