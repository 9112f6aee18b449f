import FewShotMobile
import Foundation
import XCTest

@testable import DemoCore
@testable import TestSupport

/// Holds the app to tests/conformance/guidance.json, whose README gives the form, and checks its words for those rules.
final class GuidanceTests: XCTestCase {
    private struct Frame: Decodable {
        struct Instance: Decodable {
            let name: String
            let isSure: Bool
            let box: [Double]?
        }

        let seen: [Instance]
        let reason: String?
        let tint: [Double]?

        var sight: Sight {
            let instances: [Seen] = seen.map { each in
                let box = each.box.map { CGRect(x: $0[0], y: $0[1], width: $0[2], height: $0[3]) }
                return Seen(name: each.name, isSure: each.isSure, box: box)
            }
            return Sight(seen: instances, reason: reason.map { .init(rawValue: $0)! }, tint: tint ?? [128, 128, 128])
        }
    }

    /// A frame, and the other fields beside it.
    private struct Step<Rest: Decodable>: Decodable {
        let sight: Sight
        let rest: Rest

        init(from decoder: Decoder) throws { (sight, rest) = (try Frame(from: decoder).sight, try Rest(from: decoder)) }
    }

    private struct Case: Decodable {
        struct Naming: Decodable {
            let matches: [String: Double]
            let box: [Double]
        }

        struct Fields: Decodable {
            let times: Int
            let isFit: Bool?
            let naming: Naming?
            let checks: Int?
            let becomes: [String]?
            let cue: String?
            let says: [String]?
            let verdict: String?
        }

        let why: String
        let rate: Double?
        let steps: [Step<Fields>]

        /// For each step, what `update` gave for each of its frames.
        func play<Result>(_ update: (Step<Fields>, TimeInterval) -> Result) -> [[Result]] {
            var frames = 0.0
            return steps.map { step in
                (0..<step.rest.times).map { _ in
                    defer { frames += 1 }
                    return update(step, frames / (rate ?? 4))
                }
            }
        }
    }

    private struct File: Decodable {
        struct Rules: Decodable {
            let bars: [String: [String: Double]]
            let longestStep: Double
            let guide: [String: Double]
            let commentary: [String: Double]
            let opinion: [String: Double]
            let check: [String: Double]
        }

        struct Picked: Decodable {
            let why: String
            let says: String
        }

        let rules: Rules
        let guide: [Case]
        let commentary: [Case]
        let opinion: [Case]
        let check: [Case]
        let photos: [Step<Picked>]
    }

    private func file() throws -> File {
        let data = try Data(contentsOf: repository.appendingPathComponent("tests/conformance/guidance.json"))
        let file = try JSONDecoder().decode(File.self, from: data)
        XCTAssertFalse([file.guide, file.commentary, file.opinion, file.check].contains(where: \.isEmpty))
        XCTAssertFalse(file.photos.isEmpty)
        return file
    }

    private func gist(_ summary: Summary) -> String {
        let things: [String] = summary.things.map {
            sentences($0.seen.isSure ? nil : "maybe", $0.seen.name, $0.place.map { "\($0)" })
        }
        let helps: [Hint: String] = [.tooDark: "dark", .blurred: "blurred", .anotherSide: "same", .closer: "far"]
        let parts = [things.joined(separator: ", "), summary.help.map { helps[$0]! } ?? ""].filter { !$0.isEmpty }
        return parts.isEmpty ? "none" : parts.joined(separator: "; ")
    }

    func testTheConstantsAreTheSharedOnes() throws {
        let rules = try file().rules
        let bars = Caution.allCases.map {
            ($0.rawValue, ["maybe": $0.bars.maybe, "sure": $0.bars.sure, "still": $0.bars.still])
        }
        expect(rules.bars, Dictionary(uniqueKeysWithValues: bars))
        expect(rules.longestStep, Trail.longestStep)
        let guide = [
            "slack": Guide.slack, "farBelow": Guide.farBelow, "nearFrom": Guide.nearFrom, "margin": Guide.margin,
            "lookingSeconds": Guide.lookingSeconds, "lostSeconds": Guide.lostSeconds, "tintWithin": Guide.tintWithin,
            "tintSeconds": Guide.tintSeconds, "overfilledSeconds": Guide.overfilledSeconds,
        ]
        expect(rules.guide, guide)
        let commentary = [
            "middle": Summary.middle, "margin": Summary.margin, "rivalsAbove": Summary.rivalsAbove,
            "maybeSeconds": Commentary.maybeSeconds, "settleSeconds": Commentary.settleSeconds,
            "sayingSeconds": Commentary.sayingSeconds,
        ]
        expect(rules.commentary, commentary)
        let opinion = [
            "leastMatch": SecondOpinion.leastMatch, "samePlaceAbove": SecondOpinion.samePlaceAbove,
            "forgetSeconds": SecondOpinion.forgetSeconds,
        ]
        expect(rules.opinion, opinion)
        let check = [
            "farBelow": Check.farBelow, "seconds": Check.seconds, "longestFrameSeconds": Check.longestFrameSeconds,
        ]
        expect(rules.check, check)
    }

    func testTheGuide() throws {
        for each in try file().guide {
            var guide = Guide()
            let cues: [[String]] = each.play { step, time in
                let cue = guide.update(step.sight, at: time)
                return sentences("\(cue.state)", cue.bearing.map { "\($0.direction) \($0.distance)" })
            }
            XCTAssertEqual(cues.map(\.last), each.steps.map(\.rest.cue), each.why)
        }
    }

    func testTheSecondOpinion() throws {
        for each in try file().opinion {
            var opinion = SecondOpinion()
            let steps: [[(isNew: Bool, becomes: [String])]] = each.play { step, time in
                let (seen, naming) = (step.sight.seen, step.rest.naming!)
                let box = CGRect(x: naming.box[0], y: naming.box[1], width: naming.box[2], height: naming.box[3])
                let isNew = opinion.notices(seen, at: time)
                opinion.hear(.init(matches: naming.matches, box: box), of: seen, at: time)
                return (isNew, opinion.applied(to: seen).map { $0.isSure ? $0.name : "maybe \($0.name)" })
            }
            XCTAssertEqual(steps.map { $0.filter(\.isNew).count }, each.steps.map(\.rest.checks), each.why)
            XCTAssertEqual(steps.map { $0.last?.becomes }, each.steps.map(\.rest.becomes), each.why)
        }
    }

    func testTheCommentary() throws {
        for each in try file().commentary {
            var commentary = Commentary()
            let comments = each.play { commentary.update($0.sight, at: $1) }
            let said: [[String]?] = comments.map { $0.filter(\.isNews).compactMap(\.summary).map(gist) }
            XCTAssertEqual(said, each.steps.map(\.rest.says), each.why)
        }
        for photo in try file().photos { XCTAssertEqual(gist(Summary(photo.sight)), photo.rest.says, photo.rest.why) }
    }

    func testTheCheck() throws {
        for each in try file().check {
            var check = Check()
            let verdicts = each.play { "\(check.update($0.sight.seen, isFit: $0.rest.isFit ?? true, at: $1))" }
            XCTAssertEqual(verdicts.map(\.last), each.steps.map(\.rest.verdict), each.why)
        }
    }

    func testAStoredStrictnessOfAnEarlierVersionKeepsItsMeaning() {
        let stored: [Double] = [0.1, 0.2, 0.1 + 0.2 - 0.1, 0.3, 0.9]
        expect(stored.map(\.caution), [.eager, .balanced, .balanced, .careful, .careful])
        expect(Bars.of(strictness: 0.7, canFind: false), Bars(maybe: 0.7, sure: 0.7, still: 0.7))
    }

    func testTheEndOfATurnIsSaidSoonerAfterShortWords() {
        func secondsUntilAhead(after first: String) -> Double? {
            var pacer = Pacer.forGuidance
            expect([0, 0.25].map { pacer.due(first, at: $0) }, [nil, first])
            return stride(from: 0.25, to: 3, by: 0.25).first { pacer.due("Straight ahead.", at: 0.25 + $0) != nil }
        }
        let firsts = ["Lower.", "To the left, close.", "Lost it. It was to the left."]
        expect(firsts.map(secondsUntilAhead), [0.75, 1.25, 1.5])
    }

    func testTheWordsOfCues() {
        func text(_ state: Cue.State, _ direction: Bearing.Direction, _ distance: Bearing.Distance) -> String {
            Cue(state: state, bearing: Bearing(direction: direction, distance: distance)).text
        }
        expect(text(.sure, .right, .near), "To the right, close.")
        expect(text(.sure, .up, .midway), "Higher.")
        expect(text(.sure, .ahead, .far), "Straight ahead, far off. Move closer.")
        expect(text(.maybe, .ahead, .near), "Maybe right in front of you. Try another angle.")
        expect(text(.lost, .ahead, .near), "Lost it. It was very close. Move back a little.")
    }

    func testAViewIsOneSentenceAndNamesStayAsTheyAre() {
        func thing(_ name: String, x: Double, isSure: Bool = true) -> Seen {
            Seen(name: name, isSure: isSure, box: CGRect(x: x, y: 0.1, width: 0.1, height: 0.1))
        }
        func text(_ seen: [Seen], _ reason: Prediction.Reason? = nil, isPicked: Bool = false) -> String {
            Summary(Sight(seen: seen, reason: reason)).text(isPicked: isPicked)
        }
        let three = [thing("mug", x: 0.8), thing("keys", x: 0.2), thing("pen", x: 0)]
        expect(text(three), "pen and keys on the left, mug on the right.")
        expect(text([thing("the teapot", x: 0.45, isSure: false)]), "Maybe the teapot in the middle. Move closer.")
        expect(
            text([thing("%n", x: 0), thing("%@ 5%", x: 0.8, isSure: false)]),
            "%n on the left, maybe %@ 5% on the right.")
        expect(text((0..<5).map { thing("\($0)", x: Double($0) / 20) }), "0, 1 and 3 more on the left.")
        expect(text([], .dark), "Too dark. Add light.")
        expect(text([], .blurred, isPicked: true), "The photo is too blurred to tell.")
        expect(text([thing("mug", x: 0, isSure: false)], isPicked: true), "Maybe mug on the left.")
    }
}
