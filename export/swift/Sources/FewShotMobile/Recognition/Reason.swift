extension Prediction {
    /// Why a name was withheld. The raw values are the words of `fsm predict --json`.
    public enum Reason: String, Sendable {
        /// The photo is too dark to tell.
        case dark
        /// It is more like a photo of "none of these" than like the best object.
        case vetoed
        /// It has no sharp edge.
        case blurred
        /// Two objects are too close to call.
        case ambiguous
        /// It is not enough like any object.
        case unfamiliar
    }
}

/// tests/conformance/rules.json states these thresholds.
extension Prediction.Reason {
    static let vetoedBelow: Float = 0.5
    /// The runner-up's score, from which two objects are too close to call.
    static let closeFrom: Float = 0.25
    /// With a lower match, a photo is no more like the best object than a stranger is, however close the runner-up.
    static let plausibleFrom: Float = 0.1

    /// The first that holds.
    init(_ answer: Answer, best: Int, quality: PhotoQuality) {
        let hasCloseRival = answer.scores.filter { $0 >= Self.closeFrom }.count > 1
        if quality.isDark {
            self = .dark
        } else if !answer.kept.isEmpty, answer.kept[best] < Self.vetoedBelow {
            self = .vetoed
        } else if quality.isBlurred {
            self = .blurred
        } else if hasCloseRival, answer.match[best] >= Self.plausibleFrom {
            self = .ambiguous
        } else {
            self = .unfamiliar
        }
    }
}
