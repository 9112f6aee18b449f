import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

/// The rules of docs/specifications/naming.md that need no graph, each at its edge.
final class NamingRulesTests: XCTestCase {
    private let apart: [Corners] = (0..<5).map { number in
        Corners(left: 0.2 * Double(number), top: 0.4, right: 0.2 * Double(number) + 0.15, bottom: 0.6)
    }
    private let large = Corners(left: 0.2, top: 0.2, right: 0.8, bottom: 0.8)
    private let small = Corners(left: 0.4, top: 0.4, right: 0.6, bottom: 0.6)

    /// `heat` has a row for each object, and a column for each box.
    private func lookedAt(_ heat: [[Float]], local: Vector? = nil, boxes: [Corners]? = nil) -> [Int?] {
        let boxes = boxes ?? apart
        let heatMap = HeatMap(rows: heat.map { HeatMap.cells(heat: $0[...]) { boxes[$0] } })
        return Places.choose(in: heatMap, local: local ?? heat.map { _ in 0 }).map { place in
            boxes.firstIndex { $0.overlap(place) > 0.99 }
        }
    }

    /// Of three objects.
    private func verdict(_ shortlist: [Int], at box: Corners, logits: [Float], certainty: [Float], kept: Float = 1)
        -> Verdict
    {
        let look = Namer.Look(shortlist: shortlist, evidence: [], boxes: [box, box], kept: [kept, kept, kept])
        return Verdict(of: look, logits: logits, certainty: certainty)
    }

    func testTheFirstPlaceGoesByHeatAndByTheHeadsDistance() {
        expect(lookedAt([[-30, -20], [-25, -40]]), [1])
        expect(lookedAt([[3, -9], [-9, 2]], local: [0, -0.2]), [0, 1])
        expect(lookedAt([[3, -9], [-9, 2]], local: [0, -0.3]), [1, 0])
        expect(lookedAt([[-9, 2], [2, -9]]), [1, 0])
    }

    func testAnotherPlaceNeedsAnObjectThatStandsOutThere() {
        expect(lookedAt([[5, -9], [-9, -1]]), [0, 1])
        expect(lookedAt([[5, -9], [-9, -1.1]]), [0])
        expect(lookedAt([[5, -9], [1, 3]]), [0, 1])
        expect(lookedAt([[5, -9], [1.1, 3]]), [0])
        expect(lookedAt([[5, -9, -9], [-9, 4, -9], [1.1, -9, 3]]), [0, 1])
        expect(lookedAt([[5, -9], [-9, 4]], boxes: [large, small]), [0])
    }

    func testOnlyTheLikeliestThreePlacesGetLooks() {
        expect(lookedAt((0..<5).map { row in (0..<5).map { $0 == row ? Float(1 + row) : -9 } }), [4, 3, 2])
    }

    func testAVetoGoesByTheNearestPhotoWhetherOrNotItHasAPortrait() {
        expect(Vetoes.kept(local: [0, 1], portrait: [0, 1], objects: 2, sharpness: 3), [1, 1])
        // The first object is nearest the photo that has no portrait, and the second the one that has.
        let kept = Vetoes.kept(local: [-2, -1, -1, -1.5], portrait: [-3, 1, -2], objects: 2, sharpness: 2)
        XCTAssertLessThan(largestDifference(kept, from: [Float(sigmoid(1)), Float(sigmoid(-3))]), 1e-6)
    }

    func testTheMostProminentOfTheKnownThingsIsChosenOrElseTheSurest() {
        let aside = small.moved(by: Offset(x: 0.3, y: 0.3))
        let cases: [(first: Corners, second: Corners, matches: Vector, chosen: Int)] = [
            (small, large, [0.99, 0.6], 1), (aside, small, [0.9, 0.9], 1), (large, small, [0.49, 0.5], 1),
            (large, small, [0.1, 0.2], 1), (large, large, [0.6, 0.9], 1), (small, small, [0, 0], 0),
        ]
        for (first, second, matches, chosen) in cases {
            expect(Decision.mostProminent([(first, matches[0]), (second, matches[1])]), chosen)
        }
    }

    func testATieForTheLeadGoesToTheLowerObject() {
        expect(verdict([2, 1], at: small, logits: [3, 3], certainty: [0, 0]).leader.object, 1)
    }

    func testEachObjectHasItsBestMatchButTheLeaderHasTheChosenBox() {
        let decision = Decision(
            [
                verdict([0, 1], at: small, logits: [2, 0], certainty: [5, 0]),
                verdict([0, 1], at: large, logits: [1, 0], certainty: [2, -1], kept: 0.9),
            ], hottest: Array(apart[..<3]))
        let wanted: Vector = [sigmoid(5), 0.5, sigmoid(-10)]
        XCTAssertLessThan(largestDifference(decision.match, from: wanted.tensor.values), 1e-6)
        XCTAssertLessThan(largestDifference(decision.scores, from: Vector([1, 0, -10]).softmax.tensor.values), 1e-6)
        expect(decision.boxes, [large, small, apart[2]])
        expect(decision.kept, [0.9, 0.9, 0.9])
    }

    func testAnotherThingInViewScoresByATenthOfItsMatch() {
        let looks = [
            verdict([0, 1], at: small, logits: [1, -9], certainty: [1, -9]),
            verdict([0, 1], at: large, logits: [-9, 5], certainty: [-9, 5]),
        ]
        let scores = Decision(looks, hottest: Array(apart[..<3])).scores
        XCTAssertEqual(Double(scores[0] / scores[1]), 0.1 * sigmoid(1), accuracy: 1e-6)
        XCTAssertEqual(scores.reduce(0, +), 1, accuracy: 1e-6)
    }

    func testAnObjectThatIsVetoedOutrightHasTheBoxOfItsFirstLook() {
        let looks = [(small, -60.0), (large, -20.0)].map { place, odds in
            verdict([0, 1], at: place, logits: [2, 1], certainty: [2, 1], kept: chance(of: odds))
        }
        expect(Decision(looks, hottest: Array(apart[..<3])).boxes[1], small)
    }

    func testEvenTheLeastMatchGivesABox() {
        func box(certainty: Float) -> Corners {
            let only = verdict([0, 1], at: small, logits: [1, 0], certainty: [0, certainty])
            return Decision([only], hottest: Array(apart[..<3])).boxes[1]
        }
        expect([box(certainty: -15), box(certainty: -25)], [small, small])
    }
}
