import FewShotMobile
import Foundation

#if canImport(CoreGraphics)
    import CoreGraphics
#endif

/// One instance of a taught thing.
struct Seen: Equatable, Sendable {
    let name: String
    /// Whether it is said without "Maybe".
    let isSure: Bool
    /// In shares of the frame. Nil under a model that does not locate.
    let box: CGRect?
    var match = 1.0
}

/// What one frame shows, in the terms that the guide and the commentary share.
///
/// tests/conformance/guidance.json states their rules, which the web app follows too.
struct Sight: Sendable {
    /// Best first.
    let seen: [Seen]
    /// What is wrong with the view, or why the likeliest thing was not named.
    var reason: Prediction.Reason?
    /// The mean red, green and blue of the middle of the view.
    var tint: [Double] = []
}

/// The person's choice between missing things and naming the wrong ones.
enum Caution: String, CaseIterable {
    case eager, balanced, careful

    /// The setting is stored as a strictness. An earlier version let that be any tenth.
    init(strictness: Double) { self = Caution.allCases.first { strictness < $0.strictness + 0.05 } ?? .careful }

    /// Also the one bar of a model that has no finder. It is low, since blur lowers all of such a model's matches.
    var strictness: Double {
        switch self {
        case .eager: 0.1
        case .balanced: 0.2
        case .careful: 0.5
        }
    }

    /// For a model that has a finder.
    var bars: Bars {
        switch self {
        case .eager: Bars(maybe: 0.15, sure: 0.45, still: 0.3)
        case .balanced: Bars(maybe: 0.3, sure: 0.65, still: Prediction.defaultStrictness)
        case .careful: Bars(maybe: 0.5, sure: 0.85, still: 0.75)
        }
    }

    var text: String {
        switch self {
        case .eager: t("Eager")
        case .balanced: t("Balanced")
        case .careful: t("Careful")
        }
    }
}

extension Double {
    /// Lets a stored strictness drive a picker.
    var caution: Caution {
        get { Caution(strictness: self) }
        set { self = newValue.strictness }
    }
}

/// The least match at which a thing is said with "Maybe", and without.
struct Bars: Equatable, Sendable {
    let maybe: Double
    let sure: Double
    /// What `sure` is for one photo. A camera's frames need more, since each gives a look-alike another chance.
    let still: Double

    var ofOnePhoto: Bars { Bars(maybe: maybe, sure: still, still: still) }

    static func of(strictness: Double, canFind: Bool) -> Bars {
        canFind ? Caution(strictness: strictness).bars : Bars(maybe: strictness, sure: strictness, still: strictness)
    }

    func seen(in found: [Found]) -> [Seen] { found.flatMap { seen($0.name, match: $0.match, box: $0.box) } }

    /// One object of a prediction, by its own match.
    func seen(_ name: String, in prediction: Prediction) -> [Seen] {
        prediction.objects[name].map { seen(name, match: $0.match, box: $0.box) } ?? []
    }

    private func seen(_ name: String, match: Double, box: CGRect?) -> [Seen] {
        match >= maybe ? [Seen(name: name, isSure: match >= sure, box: box, match: match)] : []
    }
}

/// For a box in shares of the view.
extension CGRect {
    /// How far its middle is to the right of the view's.
    var rightwards: Double { Double(midX) - 0.5 }
    var downwards: Double { Double(midY) - 0.5 }
    var longerSide: Double { Double(max(width, height)) }

    /// Intersection over union.
    func overlap(_ other: CGRect) -> Double {
        let across = max(0, min(maxX, other.maxX) - max(minX, other.minX))
        let down = max(0, min(maxY, other.maxY) - max(minY, other.minY))
        let areas: CGFloat = width * height + other.width * other.height
        return Double(across * down / (areas - across * down))
    }
}
