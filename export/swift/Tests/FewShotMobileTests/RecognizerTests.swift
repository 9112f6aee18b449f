import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

final class RecognizerTests: XCTestCase {
    private let asked = Paint.red.photo(90)

    func testNamesATaughtObjectAndFindsIt() async throws {
        let answer = try await Desk(for: self).taught().predict(Paint.green.photo(90, x: 0.75, y: 0.25))
        expect(answer.label, "green")
        XCTAssertEqual(answer.scores.values.reduce(0, +), 1, accuracy: 1e-6)
        let box = try XCTUnwrap(answer.box)
        XCTAssertEqual(box.midX, 0.75, accuracy: 0.05)
        XCTAssertEqual(box.midY, 0.25, accuracy: 0.05)
    }

    func testAnEmptyRoomGetsNoLabelEvenWithOneObject() async throws {
        let recognizer = try await Desk(for: self).taught()
        expect(try await recognizer.predict(Paint.nothing.photo()).label, nil)
        try await recognizer.forget("green")
        try await recognizer.forget("blue")
        let answer = try await recognizer.predict(Paint.nothing.photo())
        expect(answer.label, nil)
        expect(answer.scores, ["red": 1])
        expect(try await recognizer.predict(Paint.nothing.photo(), strictness: 0).label, "red")
    }

    func testNoneOfThesePhotosVetoALookAlikeAndLeaveTheScores() async throws {
        let recognizer = try await Desk(for: self).taught()
        let before = try await recognizer.predict(asked)
        try await recognizer.teachNone(photos: [asked])
        let after = try await recognizer.predict(asked)
        expect([before.label, after.label], ["red", nil])
        expect(after.scores, before.scores)
    }

    func testAWithheldNameHasAReason() async throws {
        let recognizer = try await Desk(for: self).taught()
        expect(try await recognizer.predict(asked).reason, nil)
        expect(try await recognizer.predict(.grey(side: 16) { _, _ in 9 }, strictness: 1).reason, .dark)
        expect(try await recognizer.predict(.grey(side: 64) { x, _ in 100 + x }, strictness: 1).reason, .blurred)
        try await recognizer.teachNone(photos: [asked])
        expect(try await recognizer.predict(asked).reason, .vetoed)
    }

    func testMeasuringThePreparedPhotoChangesNothing() {
        for side in [100, 230] {
            let photo = Paint.red.photo(side: side)
            let quality = PhotoQuality(photo, prepared: photo.resized(width: 224, height: 224))
            expect(quality.sharpness, PhotoQuality(photo).sharpness)
        }
    }

    func testTheStoredStrictnessHoldsUnlessOneIsGivenAndOutlastsTeachingAndRecovery() async throws {
        let desk = try Desk(for: self)
        let recognizer = try await desk.taught()
        func calibrate(for model: String) async throws {
            var profile = await recognizer.profile
            profile.index.unknown["calibration"] = .object(["strictness": .integer(0), "model": .string(model)])
            try await recognizer.load(profile)
        }
        try await calibrate(for: "another")
        expect(await recognizer.strictness, 0.5)
        try await calibrate(for: recognizer.modelName)
        expect(try await recognizer.predict(Paint.nothing.photo()).reason, nil)
        expect(try await recognizer.predict(Paint.nothing.photo(), strictness: 0.5).label, nil)
        try await recognizer.teach("yellow", photos: Paint.yellow.photos(1))
        try await recognizer.save(to: desk.profile)
        expect(try await desk.open().strictness, 0)
        expect(try Profile.recover(from: desk.profile).profile.strictness(forModel: recognizer.modelName), 0)
    }

    func testABlackPhotoGivesFiniteScores() async throws {
        let (recognizer, black) = (try await Desk(for: self).taught(), Photo.grey(side: 16) { _, _ in 0 })
        try await recognizer.teach("black", photos: [black])
        let answer = try await recognizer.predict(black)
        XCTAssert(answer.scores.values.allSatisfy(\.isFinite) && answer.objects.values.allSatisfy(\.match.isFinite))
    }

    func testAnySequenceOfChangesEqualsTeachingTheResultAfresh() async throws {
        let desk = try Desk(for: self)
        var (recognizer, random) = (try await desk.open(), Seeded(1))
        var wanted: [Paint: Set<Int>] = [:]
        for _ in 0..<40 {
            let paint = [Paint.red, .green, .blue, .yellow].randomElement(using: &random)!
            let action = Int.random(in: 0..<5, using: &random)
            if action == 0, wanted.removeValue(forKey: paint) != nil {
                try await recognizer.forget("\(paint)")
            } else if action == 1 {
                try await recognizer.save(to: desk.profile)
                recognizer = try await desk.open()
            } else {
                let seed = Int.random(in: 0..<6, using: &random)
                wanted[paint, default: []].insert(seed)
                try await recognizer.teach("\(paint)", photos: [paint.photo(seed)])
            }
        }
        let fresh = try await desk.model.open(desk.bundle)
        for (paint, seeds) in wanted { try await fresh.teach("\(paint)", photos: seeds.map { paint.photo($0) }) }
        XCTAssertGreaterThan(wanted.count, 1)
        expect(try await recognizer.predict(asked), try await fresh.predict(asked))
    }

    func testForgettingEverythingLeavesNothingInTheFile() async throws {
        let desk = try Desk(for: self)
        let recognizer = try await desk.taught()
        let photos = await recognizer.profile.objects.flatMap(\.photos)
        try await recognizer.forget("red")
        try await recognizer.forget("green")
        for photo in photos.suffix(3) { try await recognizer.forgetPhoto(id: photo.id) }
        try await recognizer.save(to: desk.profile)
        expect(try Array(Zip.read(Data(contentsOf: desk.profile)).keys), ["index.json"])
        await expectError(.nothingTaught, "Nothing is taught") { try await recognizer.predict(asked) }
    }

    func testNamesSurviveSavingAndBothFormsOfAnAccentAreOne() async throws {
        let desk = try Desk(for: self)
        let recognizer = try await desk.open()
        try await recognizer.teach("2", photos: Paint.blue.photos(1))
        try await recognizer.teach("10", photos: Paint.green.photos(1))
        try await recognizer.teach(" cle\u{301} ", photos: Paint.red.photos(2))
        try await recognizer.teach("cl\u{E9}", photos: Paint.red.photos(3))
        try await recognizer.save(to: desk.profile)
        let again = try await desk.open()
        let objects = await again.profile.objects
        expect(objects.map { Array($0.name.utf8) }, ["2", "10", "cl\u{E9}"].map { Array($0.utf8) })
        expect(objects.map(\.photos.count), [1, 1, 3])
        expect(try await again.predict(asked), try await recognizer.predict(asked))
    }

    func testAHundredUnevenObjects() async throws {
        let recognizer = try await Desk(for: self).open()
        var profile = Profile()
        for object in 0..<100 {
            let photos = object == 0 ? Paint.red.photos(200) : Paint.blue.photos(1, from: object)
            try profile.add(photos.map { try PhotoCopy($0, codec: PNGCodec()) }, to: "\(object)", recording: nil)
        }
        try await recognizer.load(profile)
        let answer = try await recognizer.predict(Paint.red.photo(900))
        expect(answer.best, "0")
        expect(answer.scores.count, 100)
    }

    func testEachPhotoPassesTheTrunkOnceAndOpeningOrRenamingRunsNoGraph() async throws {
        let desk = try Desk(for: self)
        try await desk.taught().save(to: desk.profile)
        let passes = desk.model.calls("classifier")
        let recognizer = try await desk.open()
        try await recognizer.rename("red", to: "apple")
        expect(["trunk", "set_encoder", "classifier"].map(desk.model.calls), [9, 9, passes])
        expect(try await recognizer.predict(asked).label, "apple")
    }

    func testAnotherBundleRelearnsAProfile() async throws {
        let desk = try Desk(for: self)
        try await desk.taught().save(to: desk.profile)
        try ToyDesign().writeBundle(to: desk.bundle) { $0.replacingOccurrences(of: "toy", with: "newer") }
        let recognizer = try await desk.open()
        expect(desk.model.calls("trunk"), 18)
        expect(await recognizer.profile.index.model?.name, "newer")
        expect(try await recognizer.predict(asked).label, "red")
    }

    func testAStateThatDoesNotFitIsRelearned() async throws {
        let desk = try Desk(for: self)
        let recognizer = try await desk.taught()
        let (profile, before) = (await recognizer.profile, try await recognizer.predict(asked))
        let bundle = try XCTUnwrap(profile.index.state?.bundle)
        let good = try XCTUnwrap(profile.adaptation(forBundle: bundle))
        let faults: [(String, Tensor?)] = [
            ("templates", Tensor(shape: [1, 4], values: [1, 0, 0, 0])), ("spread", nil),
            ("counts", Tensor(shape: [3], values: [0, 1, 1])), ("spread", Tensor(shape: [3], values: [.nan, 0, 0])),
            ("counts", Tensor(shape: [3], values: [1e30, 1, 1])),
        ]
        let passes = desk.model.calls("classifier")
        try await recognizer.load(profile)
        expect(desk.model.calls("classifier"), passes)
        for (name, tensor) in faults {
            var (head, spoiled) = (good.head, profile)
            head[name] = tensor
            try spoiled.store(
                Adaptation(objects: good.objects, film: good.film, head: head, finder: [:]), bundle: bundle, model: "")
            try await recognizer.load(spoiled)
            expect(try await recognizer.predict(asked), before)
        }
    }

    func testCancellingAtAnyPointChangesNothing() async throws {
        let recognizer = try await Desk(for: self).taught()
        let before = await recognizer.profile
        for point in [0.05, 0.4, 0.9] {
            let teaching = Task {
                try await recognizer.teach("yellow", photos: Paint.yellow.photos(3)) { share in
                    if share >= point { withUnsafeCurrentTask { $0?.cancel() } }
                }
            }
            let result = await teaching.result
            XCTAssertThrowsError(try result.get()) { XCTAssert($0 is CancellationError) }
            expect(await recognizer.profile, before)
        }
    }

    func testMistakesAreNamedAndChangeNothing() async throws {
        let desk = try Desk(for: self)
        let (recognizer, photos) = (try await desk.taught(), Paint.yellow.photos(1))
        let before = await recognizer.profile
        let names = [(" ", "needs a name"), ("a\tb", "control"), (String(repeating: "x", count: 201), "200")]
        for (name, words) in names {
            await expectError(.invalidInput, words) { try await recognizer.teach(name, photos: photos) }
        }
        await expectError(.invalidInput, "at least one") { try await recognizer.teach("a", photos: []) }
        await expectError(.invalidInput, "already named") { try await recognizer.rename("red", to: "blue") }
        await expectError(.invalidInput, "0 to 1") { try await recognizer.predict(asked, strictness: .nan) }
        await expectError(.notFound, "Red") { try await recognizer.forget("Red") }
        await expectError(.notFound, "abc") { try await recognizer.forgetPhoto(id: "abc") }

        try write(PNGCodec().png(photos[0]), to: desk["good.png"])
        try write(Data("text".utf8), to: desk["bad.jpg"])
        await expectError(.unreadablePhoto, "bad.jpg") {
            try await recognizer.teach("a", files: [desk["good.png"], desk["bad.jpg"]])
        }
        await expectError(.file, "gone.jpg") { try await recognizer.teach("a", files: [desk["gone.jpg"]]) }
        desk.model.intercept { _, outputs in outputs["whole"]?.values[0] = .infinity }
        await expectError(.graphFailed, "classifier.mlpackage") { try await recognizer.teach("a", photos: photos) }
        expect(await recognizer.profile, before)
    }

    func testFeaturesPastTheBudgetComeBackFromDisk() throws {
        let store = FeatureStore(budget: 20)
        let photos: [[String: Tensor]] = (0..<5).map { ["whole": Tensor(shape: [1, 2], values: [Float($0), 0.5])] }
        for outputs in photos { try store.append(outputs) }
        expect(try (0..<5).reversed().map(store.outputs), photos.reversed())
    }
}
