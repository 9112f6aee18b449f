@_spi(Demo) @testable import FewShotMobile
import Foundation
import XCTest

@testable import TestSupport

/// `find` and `follow` as an app calls them, with graphs that find by colour.
final class FindingTests: XCTestCase {
    private let design = ToyDesign(finds: true)
    private let (red, blue) = (Patch(.red, x: 0.15, y: 0.2, size: 0.15), Patch(.blue, x: 0.7, y: 0.6, size: 0.3))

    /// Each patch once, at its place and of its size, and nothing else.
    private func expectFound(_ found: [Found], _ patches: Patch..., line: UInt = #line) {
        expect(found.map(\.name).sorted(), patches.map { "\($0.paint)" }.sorted(), line: line)
        for patch in patches {
            let isThere = found.contains { each in
                let errors: Vector = [each.box.midX - patch.x, each.box.midY - patch.y, each.box.height - patch.size]
                return each.name == "\(patch.paint)" && errors.allSatisfy { abs($0) < 0.05 }
            }
            XCTAssert(isThere, "\(patch) is not among \(found)", line: line)
        }
    }

    func testFindsEveryInstanceOfTheSoughtThings() async throws {
        let recognizer = try await Desk(for: self, design: design).taught()
        let (copy, stranger) = (Patch(.red, x: 0.85, y: 0.15, size: 0.15), Patch(.yellow, x: 0.2, y: 0.8, size: 0.2))
        let scene = Photo.scene(red, blue, copy, stranger)
        XCTAssert(recognizer.canFind)
        expectFound(try await recognizer.find(scene), red, blue, copy)
        expectFound(try await recognizer.find(scene, names: [" blue"]), blue)
        expectFound(try await recognizer.find(scene, names: ["green"]))
        let guess = try await recognizer.find(scene, names: ["green"], strictness: 0)
        XCTAssert(!guess.isEmpty && guess.allSatisfy { $0.name == "green" && $0.match < 0.01 })

        try await recognizer.rename("blue", to: "sky")
        expect(try await recognizer.find(scene, names: ["sky"]).map(\.name), ["sky"])
    }

    func testFindsInADimALargeAndATinyPhoto() async throws {
        let recognizer = try await Desk(for: self, design: design).taught()
        let scene = Photo.scene(red, blue)
        let dim = try Photo(width: scene.width, height: scene.height, rgb: scene.rgb.map { $0 / 5 })
        expectFound(try await recognizer.find(dim), red, blue)
        expect(
            NamedSearch.frame(Photo(width: 1441, height: 1500, filledWith: [200, 0, 0])).frame.edges, [0, 0, 720, 750])
        for (width, height) in [(1, 1), (1, 900), (900, 2)] {
            let found = try await recognizer.find(
                Photo(width: width, height: height, filledWith: [0, 0, 0]), strictness: 0)
            expect(Set(found.map(\.name)), ["red", "green", "blue"])
            XCTAssert(found.allSatisfy { !$0.box.isEmpty && $0.box.minX >= 0 && $0.box.maxX <= 1 && $0.box.maxY <= 1 })
        }
    }

    func testAPhotoOfNoneCompetesForItsPlace() async throws {
        let recognizer = try await Desk(for: self, design: design).taught()
        let orange = Patch(.orange, x: 0.5, y: 0.5, size: 0.3)
        expect(try await recognizer.find(.scene(orange), strictness: 0.3).map(\.name), ["red"])
        try await recognizer.teachNone(photos: Paint.orange.photos(1))
        expectFound(try await recognizer.find(.scene(orange, red), strictness: 0.3), red)
    }

    func testAtFourTurnsEachPlaceHasAPictureOfItsOwnAndTheMeanOfItsOdds() async throws {
        let desk = try Desk(for: self, design: design)
        try design.writeBundle(to: desk.bundle) {
            $0.replacingOccurrences(of: #""bias""#, with: #""turns": 4, "bias""#)
        }
        let recognizer = try await desk.taught()
        let (scene, calls) = (Photo.scene(red, Patch(.blue, x: 0.85, y: 0.8, size: 0.2)), desk.model.calls("trunk"))
        let found = try await recognizer.find(scene)
        expectFound(found, red, Patch(.blue, x: 0.85, y: 0.8, size: 0.2))
        expect(desk.model.calls("trunk") - calls, 7 + 2)

        // The last turn's odds fall by 4, so the mean's fall by 1, of which the closer look's share is 0.8.
        desk.model.intercept { _, outputs in
            for place in [6, 7] { outputs["odds"]?.values[place] -= 4 }
        }
        let doubted = try await recognizer.find(scene)
        func odds(_ match: Double) -> Double { log(match / (1 - match)) }
        XCTAssertEqual(odds(found[0].match) - odds(doubted[0].match), 0.8, accuracy: 1e-4)
    }

    func testRefusalsNameTheirCause() async throws {
        let (old, scene) = (try await Desk(for: self).taught(), Photo.scene(red))
        XCTAssertFalse(old.canFind)
        await expectError(.unsupported, "has no finder") { try await old.find(scene) }
        await expectError(.unsupported, "has no finder") { try await old.follow() }

        let desk = try Desk(for: self, design: design)
        await expectError(.nothingTaught, "Nothing is taught") { try await desk.open().find(scene) }
        let recognizer = try await desk.taught()
        await expectError(.notFound, "No object is named cat") { try await recognizer.follow(names: ["red", "cat"]) }
        await expectError(.invalidInput, "nothing to find") { try await recognizer.find(scene, names: []) }
        await expectError(.invalidInput, "Strictness") { try await recognizer.find(scene, strictness: .nan) }
        desk.model.intercept { _, outputs in outputs["heat"]?.values[0] = .nan }
        await expectError(.graphFailed, "not finite") { try await recognizer.find(scene) }
    }

    func testAFinderThatIsNotWholeIsRefusedByName() async throws {
        let desk = try Desk(for: self, design: design)
        let faults = [
            (#""rivalry""#, #""other""#, "finder.settings.rivalry is missing"),
            (#""bias": -1.5"#, #""bias": -1000"#, "out of range"),
            (#""finder_verify": {"#, #""other": {"#, "no finder_verify graph"),
            (#""bias""#, #""turns": 2, "bias""#, "turns must be 1 or 4"),
            ("[4, 2]", "[4, 3]", "has no odds of the shape that the finder reads"),
            ("[24, 3]", "[24, 4]", "its input views"),
            ("[2, 24]", "[48]", "do not fit each other"),
        ]
        for (old, new, words) in faults {
            try design.writeBundle(to: desk.bundle) { $0.replacingOccurrences(of: old, with: new) }
            await expectError(.damagedBundle, words) { try await desk.open() }
        }
    }

    func testTheStateIsStoredAndOneThatLacksItOrIsSpoiledIsRelearned() async throws {
        let desk = try Desk(for: self, design: design)
        let recognizer = try await desk.taught()
        try await recognizer.save(to: desk.profile)
        let calls = desk.model.calls("trunk")
        let again = try await desk.open()
        expect(desk.model.calls("trunk"), calls)
        expectFound(try await again.find(.scene(red)), red)

        let (profile, bundle) = (await again.profile, try BundleFolder(desk.bundle, target: "coreml").hash)
        let good = try XCTUnwrap(profile.adaptation(forBundle: bundle))
        expect(good.finder.mapValues(\.shape), ["views": [36, 3], "portraits": [9, 3], "counts": [3]])
        let counts: [[Float]] = [[12, 12], [12, 12, 8], [0, 12, 24], [4, 4, 28], [11, 13, 12], [.nan, 12, 12]]
        let faults = counts.map { good.finder.merging(["counts": Tensor(shape: [$0.count], values: $0)]) { $1 } }
        for finder in faults + [[:]] {
            var spoiled = profile
            let state = Adaptation(objects: good.objects, film: good.film, head: good.head, finder: finder)
            try spoiled.store(state, bundle: bundle, model: "toy")
            try await again.load(spoiled)
            expect(await again.profile.adaptation(forBundle: bundle)?.finder, good.finder)
        }
    }

    func testAProfileOfAModelWithNoFinderIsRelearnedWithProgress() async throws {
        let old = try await Desk(for: self).taught().profile
        let recognizer = try await Desk(for: self, design: design).open()
        let (stream, report) = AsyncStream.makeStream(of: Double.self)
        try await recognizer.load(old) { report.yield($0) }
        report.finish()
        let shares = await stream.reduce(into: [0.0]) { $0.append($1) }
        XCTAssert(zip(shares, shares.dropFirst()).allSatisfy { (0..<0.1).contains($1 - $0) }, "\(shares)")
        expect(shares.last, 1)
        expectFound(try await recognizer.find(.scene(red, blue)), red, blue)
    }

    func testMoreTeachingRepeatsNothingAndForgettingIsExact() async throws {
        let desk = try Desk(for: self, design: design)
        let recognizer = try await desk.taught()
        let (before, calls) = (await recognizer.profile.index.state?.sha256, desk.model.calls("trunk"))
        try await recognizer.teach("sun", photos: Paint.yellow.photos(1))
        // The whole photo, and its crop at three angles.
        expect(desk.model.calls("trunk") - calls, 4)
        try await recognizer.forget("sun")
        expect(await recognizer.profile.index.state?.sha256, try XCTUnwrap(before))
    }

    func testAFollowerTakesThreeCallsAFrameAndTwoFramesToChangeItsMind() async throws {
        let desk = try Desk(for: self, design: design)
        let follower = try await desk.taught().follow()
        expectFound(try await follower.see(.scene(blue)), blue)
        let calls = desk.model.calls("trunk")
        let moved = Patch(.blue, x: 0.64, y: 0.58, size: 0.3)
        expectFound(try await follower.see(.scene(moved)), moved)
        expect(desk.model.calls("trunk") - calls, 3)
        expect(try await follower.see(.scene()).map(\.name), ["blue"])
        expectFound(try await follower.see(.scene()))

        var found: [Found] = []
        for _ in 0..<5 { found = try await follower.see(.scene(red)) }
        expectFound(found, red)
        // A frame of a new size is searched in full.
        expectFound(try await follower.see(Photo.scene(blue).resized(width: 100, height: 75)), blue)
    }

    func testTheBenchmarkTimesTheFindersViewsToo() async throws {
        let desk = try Desk(for: self, design: design)
        let recognizer = try await desk.taught()
        let calls = desk.model.calls("trunk")
        _ = try await recognizer.benchmark(objects: 2, shots: 3, steps: 1)
        // Three repeats of six photos, each whole and cropped.
        XCTAssertGreaterThan(desk.model.calls("trunk") - calls, 3 * 6 * 2)
    }

    func testAFrameThatFailsLeavesTheFollowerAsItWas() async throws {
        let desk = try Desk(for: self, design: design)
        let recognizer = try await desk.taught()
        let (troubled, calm) = (try await recognizer.follow(), try await recognizer.follow())
        for follower in [troubled, calm] { _ = try await follower.see(.scene(blue)) }
        desk.model.intercept { graph, _ in if graph == "finder_verify" { throw Malformed("it broke.") } }
        await expectError(.graphFailed, "it broke") { try await troubled.see(.scene(self.red)) }
        desk.model.intercept(nil)
        expect(try await troubled.see(.scene(blue)), try await calm.see(.scene(blue)))
    }
}
