@testable import FewShotMobile

/// Stands in for the judge: it goes by the portrait, and is as sure as the closer look.
enum ToyJudge {
    /// Padding gets wild outputs, which a host must pass over.
    static func weigh(_ evidence: Tensor) -> [String: [Float]] {
        let rows = rows(of: evidence)
        func output(_ value: ([Judge.Column: Double]) -> Double) -> [Float] {
            rows.map { $0[.present] == 1 ? Float(value($0)) : 99 }
        }
        return ["logits": output { -$0[.portrait]! }, "certainty": output { $0[.odds]! }]
    }

    static func rows(of evidence: Tensor) -> [[Judge.Column: Double]] {
        Matrix(evidence).map { Dictionary(uniqueKeysWithValues: zip(Judge.Column.allCases, $0)) }
    }
}
