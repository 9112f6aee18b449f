import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

final class SmootherTests: XCTestCase {
    /// One letter a frame: `a` and `b` are objects and `-` is no label. In the result `?` is `looking`.
    private func smoothed(_ frames: String, rate: Double = 4, match: Float = 1) -> String {
        var smoother = Smoother()
        let plain = PhotoQuality(.grey(side: 1) { _, _ in 128 })
        let states: [String] = frames.enumerated().map { frame, letter in
            let answer = Answer(
                scores: letter == "b" ? [0, 1] : [1, 0], match: letter == "-" ? [0, 0] : [match, match],
                boxes: .init(repeating: 0, count: 8))
            let prediction = Prediction(answer, names: ["a", "b"], strictness: 0.5) { plain }
            switch smoother.update(prediction, at: 100 + Double(frame) / rate) {
            case .looking: return "?"
            case .noneOfThese: return "-"
            case .object(let name): return name
            }
        }
        return states.joined()
    }

    func testNamesAnObjectAfterTwoFramesAndIgnoresOneStray() {
        expect(smoothed("aaaabaa-aa"), "?aaaaaaaaa")
        expect(smoothed("aaaabbbb"), "?aaaabbb")
    }

    func testSaysNoneOnlyAfterAQuietSpell() {
        expect(smoothed("--------"), "??????--")
        expect(smoothed("aaaa----------"), "?aaaaaa?????--")
    }

    func testOneFrameIsNeverEnoughAndOnlyLabelledFramesVote() {
        expect(smoothed("-a--", rate: 0.1), "?---")
        expect(smoothed("aaaaaaaa", match: 0.48), "??????--")
        expect(smoothed("aaaaaaaa", match: 0.52), "?aaaaaaa")
    }
}
