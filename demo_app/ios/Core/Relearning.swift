import Foundation

/// What a person hears while a new model learns their things again, which they did not ask for.
struct Relearning {
    /// Long enough for the explanation to be said to its end.
    private static let gap = 8.0

    static var title: String { t("Learning your things again") }
    static var explanation: String {
        t("The model has changed, so I am learning your things again. It is safe to close the app meanwhile.")
    }

    private var lastSaid: Date

    init(start: Date) { lastSaid = start }

    /// Nil until it is time to speak again.
    mutating func news(of share: Double, at time: Date) -> String? {
        guard share < 1, time.timeIntervalSince(lastSaid) >= Relearning.gap else { return nil }
        lastSaid = time
        return "\(Relearning.title), \(percent(share))"
    }
}
