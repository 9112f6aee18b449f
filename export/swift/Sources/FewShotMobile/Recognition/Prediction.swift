import Foundation

#if canImport(CoreGraphics)
    import CoreGraphics
#endif

/// The answer for one photo.
public struct Prediction: Equatable, Sendable {
    /// Whether and where one object is in the photo, whatever the other objects are.
    public struct Sighting: Equatable, Sendable {
        /// From 0 to 1.
        public let match: Double
        /// In shares of the upright photo, from its top left corner. Nil under a research model, which gives no box.
        public let box: CGRect?
    }

    /// The match that the best object needs to become the label, unless another is asked for or stored in the profile.
    public static let defaultStrictness = 0.5

    /// The object that the photo shows, or nil if no name is given.
    public let label: String?
    /// Why `label` is nil. Nil when it is not.
    public let reason: Reason?
    /// The likeliest object, even if the photo shows none of them.
    public let best: String
    /// The probability of each object. They sum to 1.
    public let scores: [String: Double]
    public let objects: [String: Sighting]

    /// The box of `best`.
    public var box: CGRect? { objects[best]?.box }
}

extension Prediction {
    /// `quality` is called only when the name is withheld.
    init(_ answer: Answer, names: [String], strictness: Double, quality: () -> PhotoQuality) {
        var scores: [String: Double] = [:]
        var objects: [String: Sighting] = [:]
        var top = 0
        for (row, name) in names.enumerated() {
            let sides = answer.boxes.dropFirst(4 * row).prefix(4).map { CGFloat($0) }
            let box = sides.isEmpty ? nil : CGRect(x: sides[0], y: sides[1], width: sides[2], height: sides[3])
            scores[name] = Double(answer.scores[row])
            objects[name] = Sighting(match: Double(answer.match[row]), box: box)
            if answer.scores[row] > answer.scores[top] { top = row }
        }
        let label = Double(answer.match[top]) >= strictness ? names[top] : nil
        let reason = label == nil ? Reason(answer, best: top, quality: quality()) : nil
        self.init(label: label, reason: reason, best: names[top], scores: scores, objects: objects)
    }
}
