import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

/// From photos to answers, on a toy model whose judge has two rows.
final class NamingTests: XCTestCase {
    private let design = ToyDesign(finds: true, judges: true)
    private let graphs = ["trunk", "classifier", "finder_cells", "finder_locate", "finder_verify", "judge"]

    private func expectBox(_ prediction: Prediction, _ patch: Patch, line: UInt = #line) throws {
        let box = try XCTUnwrap(prediction.objects["\(patch.paint)"]?.box, line: line)
        let found: Vector = [box.midX, box.midY, box.width, box.height].map { Double($0) }
        for (side, wanted) in zip(found, [patch.x, patch.y, patch.size * 3 / 4, patch.size]) {
            XCTAssertEqual(side, wanted, accuracy: 0.07, line: line)
        }
    }

    private func lastEvidence(_ desk: Desk) throws -> [[Judge.Column: Double]] {
        ToyJudge.rows(of: try XCTUnwrap(desk.model.lastInputs("judge")["evidence"]))
    }

    func testWithMoreObjectsThanTheJudgeHasRowsEachIsNamedAndBoxedAfterOneLook() async throws {
        let desk = try Desk(for: self, design: design)
        let recognizer = try await desk.taught()
        for paint in [Paint.red, .green, .blue] {
            let (patch, before) = (Patch(paint, x: 0.7, y: 0.4, size: 0.4), graphs.map(desk.model.calls))
            let prediction = try await recognizer.predict(.scene(patch))
            expect(prediction.label, "\(paint)")
            try expectBox(prediction, patch)
            // The scan needs two blocks, and the shortlist one.
            expect(zip(graphs.map(desk.model.calls), before).map { $0 - $1 }, [2, 1, 2, 2, 1, 1])
            expect(try lastEvidence(desk).map { $0[.objects] }, [3, 3])

            let ranked = prediction.scores.sorted { $0.value > $1.value }
            XCTAssertEqual(log(ranked[1].value / ranked[2].value), 10, accuracy: 1e-3)
            XCTAssertEqual(try XCTUnwrap(prediction.objects[ranked[2].key]).match, sigmoid(-10), accuracy: 1e-7)
        }
    }

    func testOfTwoThingsTheProminentOneIsNamedAndBothAreSeen() async throws {
        let recognizer = try await Desk(for: self, design: design).taught()
        for (large, small) in [(Paint.red, Paint.blue), (.blue, .red)] {
            let patches = [Patch(large, x: 0.62, size: 0.55), Patch(small, x: 0.16, y: 0.7, size: 0.3)]
            let prediction = try await recognizer.predict(.scene(patches[0], patches[1]))
            expect(prediction.label, "\(large)")
            expect(prediction.objects.filter { $0.value.match > 0.5 }.keys.sorted(), ["blue", "red"])
            for patch in patches { try expectBox(prediction, patch) }
        }
    }

    func testAShortlistWhoseViewsFillSeveralBlocksKeepsItsOrder() async throws {
        let desk = try Desk(for: self, design: design)
        let recognizer = try await desk.open()
        for paint in [Paint.red, .green] { try await recognizer.teach("\(paint)", photos: paint.photos(4)) }
        for paint in [Paint.red, .green] { expect(try await recognizer.predict(paint.photo(50)).label, "\(paint)") }
        expect(desk.model.calls("finder_verify"), 4)
    }

    func testOneObjectIsToldFromAStrangerAndTheEvidenceIsPaddedWithZeros() async throws {
        let desk = try Desk(for: self, design: design)
        let recognizer = try await desk.open()
        try await recognizer.teach("red", photos: Paint.red.photos(1))
        let stranger = try await recognizer.predict(Paint.blue.photo(50))
        expect(stranger.reason, .unfamiliar)
        expect(stranger.scores, ["red": 1])
        expect(try await recognizer.predict(Paint.red.photo(50)).label, "red")
        let rows = try lastEvidence(desk)
        expect([Judge.Column.present, .photos, .objects].map { rows[0][$0] }, [1, 1, 1])
        XCTAssertEqual(try XCTUnwrap(rows[0][.neighbour]), log(1.001), accuracy: 1e-6)
        expect(Set(rows[1].values), [0])
    }

    func testAPhotoOfNoneOfTheseVetoesOnlyWhatIsLikeIt() async throws {
        let recognizer = try await Desk(for: self, design: design).taught()
        let orange = Paint.orange.photo(50)
        let before = try await recognizer.predict(orange, strictness: 0.05)
        expect(before.label, "red")
        try await recognizer.teachNone(photos: Paint.orange.photos(2))
        let after = try await recognizer.predict(orange, strictness: 0.05)
        expect(after.reason, .vetoed)
        expect(after.scores, before.scores)
        expect(try await recognizer.predict(Paint.red.photo(50)).label, "red")
    }

    func testADimPhotoIsLevelledForTheGraphsButNotForTheReason() async throws {
        let recognizer = try await Desk(for: self, design: design).taught()
        func dim(_ paint: Paint) throws -> Photo {
            try Photo(width: 16, height: 16, rgb: paint.photo(50).rgb.map { $0 / 5 })
        }
        expect(try await recognizer.predict(dim(.green)).label, "green")
        expect(try await recognizer.predict(dim(.nothing)).reason, .dark)
    }

    func testTheCloserLookIsCutFromAPhotoWithAShortSideOfAtLeast512() async throws {
        let desk = try Desk(for: self, design: design)
        let recognizer = try await desk.taught()
        // The scan's box is so small that its crop shows single pixels.
        desk.model.intercept { name, outputs in
            guard name == "finder_locate", let count = outputs["boxes"]?.values.count else { return }
            outputs["boxes"]?.values = (0..<count).map { $0 % 4 < 2 ? 0.5 : 0.51 }
        }
        func crop(ofStripes width: Int, side: Int) async throws -> [Float] {
            let row: [UInt8] = (0..<3 * side).map { $0 / 3 / width % 2 == 0 ? 255 : 0 }
            let rgb = (0..<side).reduce(into: [UInt8]()) { pixels, _ in pixels += row }
            _ = try await recognizer.predict(Photo(width: side, height: side, rgb: rgb), strictness: 0)
            return desk.model.lastInputs("finder_cells").values("detail")
        }
        let small = try await crop(ofStripes: 1, side: 512)
        XCTAssert(small.contains { $0 < 0.1 } && small.contains { $0 > 0.9 })
        expect(try await crop(ofStripes: 2, side: 1024), small)
    }

    func testTinyAndVeryLongPhotosGetBoxesInsideThem() async throws {
        let recognizer = try await Desk(for: self, design: design).taught()
        for (width, height) in [(1, 1), (2, 3), (3000, 1), (3, 2000)] {
            let prediction = try await recognizer.predict(
                Photo(width: width, height: height, filledWith: [220, 30, 30]))
            for box in prediction.objects.values.compactMap(\.box) {
                XCTAssert(box.minX >= 0 && box.minY >= 0 && max(box.maxX, box.maxY) < 1.0001, "\(box)")
                XCTAssert(min(Double(box.width) * Double(width), Double(box.height) * Double(height)) > 0.999, "\(box)")
            }
        }
    }

    func testNumbersThatAreNotFiniteAreAnError() async throws {
        let desk = try Desk(for: self, design: design)
        let recognizer = try await desk.taught()
        desk.model.intercept { name, outputs in if name == "judge" { outputs["certainty"]?.values[0] = .nan } }
        await expectError(.graphFailed, "judge.mlpackage gave") { try await recognizer.predict(Paint.red.photo()) }
        // Each is finite, but their product with a template is not.
        desk.model.intercept { _, outputs in
            guard let local = outputs["local"] else { return }
            outputs["local"]?.values = local.values.map { $0 < 0 ? -3e38 : 3e38 }
        }
        await expectError(.graphFailed, "judge's evidence") { try await recognizer.predict(Paint.red.photo()) }
    }

    func testTheGalleryIsStoredAndOneThatIsMissingOrMisshapenIsRelearned() async throws {
        let desk = try Desk(for: self, design: design)
        let recognizer = try await desk.taught()
        try await recognizer.teachNone(photos: Paint.yellow.photos(1))
        try await recognizer.save(to: desk.profile)
        let calls = desk.model.calls("trunk")
        let again = try await desk.open()
        expect(desk.model.calls("trunk"), calls)
        expect(try await again.predict(Paint.red.photo(50)), try await recognizer.predict(Paint.red.photo(50)))

        let (profile, bundle) = (await again.profile, try BundleFolder(desk.bundle, target: "coreml").hash)
        let good = try XCTUnwrap(profile.adaptation(forBundle: bundle))
        expect(
            good.gallery.mapValues(\.shape), ["basis": [3, 3], "weights": [4, 3], "spread": [3], "neighbour": [3]])
        let faults: [(String, Tensor?)] = [
            ("basis", nil), ("basis", .zeros([3, 4])), ("weights", .zeros([3, 3])), ("neighbour", .zeros([4])),
            ("spread", .zeros([3, 1])), ("spread", Tensor(shape: [3], values: [0, .nan, 0])),
        ]
        for (name, tensor) in faults {
            var (spoiled, state) = (profile, good)
            state.gallery[name] = tensor
            try spoiled.store(state, bundle: bundle, model: "toy")
            try await again.load(spoiled)
            expect(await again.profile.adaptation(forBundle: bundle)?.gallery, good.gallery)
        }
    }

    func testABundleWithNoJudgeStoresNoGalleryAndTakesNoCloserLook() async throws {
        let desk = try Desk(for: self, design: ToyDesign(finds: true))
        let recognizer = try await desk.taught()
        expect(try await recognizer.predict(Paint.red.photo(50)).label, "red")
        expect(desk.model.calls("finder_verify"), 0)
        let bundle = try BundleFolder(desk.bundle, target: "coreml").hash
        expect(await recognizer.profile.adaptation(forBundle: bundle)?.gallery, [:])
    }

    func testAJudgeThatDoesNotFitIsRefusedWhenTheBundleIsOpened() async throws {
        let unfit = [
            ToyDesign(judges: true), ToyDesign(adapter: .absent, finds: true, judges: true),
            ToyDesign(head: .distance, finds: true, judges: true),
        ]
        for design in unfit {
            let desk = try Desk(for: self, design: design)
            await expectError(.damagedBundle, "its judge needs a finder") { try await desk.open() }
        }

        let desk = try Desk(for: self, design: design)
        let logits = #"{"name": "logits", "dtype": "float32", "shape": [2]}"#
        let faults = [
            (logits + ", ", "", "not those of a judge"),
            (logits, logits.replacingOccurrences(of: "[2]", with: "[3]"), "not those of a judge"),
            (logits, logits + ", " + logits.replacingOccurrences(of: "logits", with: "more"), "not those of a judge"),
            ("[2, 16]", "[2, 17]", "nothing gives judge its input evidence"),
            ("[2, 16]", "[3, 16]", "nothing gives judge its input evidence"),
            ("evidence", "gossip", "nothing gives judge its input gossip"),
        ]
        for (old, new, words) in faults {
            try design.writeBundle(to: desk.bundle) { $0.replacingOccurrences(of: old, with: new) }
            await expectError(.damagedBundle, words) { try await desk.open() }
        }
        try design.writeBundle(to: desk.bundle)
        try FileManager.default.removeItem(at: desk["bundle/judge.mlpackage"])
        await expectError(.damagedBundle, "lacks judge.mlpackage") { try await desk.open() }
    }
}
