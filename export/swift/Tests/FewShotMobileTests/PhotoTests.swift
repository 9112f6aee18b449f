import Foundation
import XCTest

@testable import FewShotMobile
@testable import TestSupport

final class PhotoTests: XCTestCase {
    func testEveryExifOrientationComesOutUpright() throws {
        // Stored as rows 1 2 3 and 4 5 6, each padded to 16 bytes.
        let rows: [[UInt8]] = [[1, 2, 3, 0], [4, 5, 6, 0]]
        let stored: [UInt8] = rows.joined().flatMap { [200, 100, $0, 0] }
        let upright: [[UInt8]] = [
            [1, 2, 3, 4, 5, 6], [3, 2, 1, 6, 5, 4], [6, 5, 4, 3, 2, 1], [4, 5, 6, 1, 2, 3],
            [1, 4, 2, 5, 3, 6], [4, 1, 5, 2, 6, 3], [6, 3, 5, 2, 4, 1], [3, 6, 2, 5, 1, 4],
        ]
        for (orientation, reds) in zip(Photo.Orientation.allCases, upright) {
            let photo = try Photo(bgra: stored, width: 3, height: 2, bytesPerRow: 16, orientation: orientation)
            expect(photo.rgb, reds.flatMap { [$0, 100, 200] })
            expect(photo.width, orientation.rawValue > 4 ? 2 : 3)
        }
    }

    /// As a lenient decoder does, it takes `needed` bytes for its picture, whatever they are, and needs an end marker.
    private struct FillingCodec: ImageCodec {
        let needed: Int

        func decode(_ data: Data) throws -> Photo {
            guard data.suffix(2) == Ending.jpegEnd else { throw Malformed("it is damaged.") }
            let bytes = (Array(data.dropLast(2)) + [UInt8](repeating: 0, count: needed)).prefix(needed)
            return try Photo(width: needed, height: 1, rgb: bytes.flatMap { [$0, $0, $0] })
        }

        func encode(_ photo: Photo, as format: ImageFile.Format) throws -> Data { Data() }
    }

    func testAJPEGThatLacksOnlyItsEndMarkerIsReadAndHalfOfOneIsNot() throws {
        let unmarked = Data([0xFF, 0xD8, 0xFF, 0xDA, 1, 2, 3, 4])
        let codec = FillingCodec(needed: unmarked.count)
        expect(try codec.decodeWhole(unmarked), try codec.decodeWhole(unmarked + Ending.jpegEnd))
        for (file, words) in [(unmarked.dropLast(2), "cut short"), (Data("FUJIFILMCCD-RAW".utf8), "raw file")] {
            XCTAssertThrowsError(try codec.decodeWhole(file)) { XCTAssert($0.localizedDescription.contains(words)) }
        }
    }

    func testAVeryThinPhotoIsPastTheLimit() throws {
        try Photo.checkSize(width: 100_000, height: 1)
        XCTAssertThrowsError(try Photo.checkSize(width: 1, height: 2_000_000)) {
            expect(($0 as? FewShotError)?.kind, .tooLarge)
        }
    }

    func testAnErrorShowsAFilesNameAsText() {
        expect(FewShotError(.file, "cl\u{E9}\n\u{1B}[2J\u{202E}.jpg").description, "cl\u{E9}\\n\\u{1B}[2J\\u{202E}.jpg")
    }

    func testWritesPaddedBGRA() throws {
        var bytes = [UInt8](repeating: 9, count: 12)
        try Photo(width: 1, height: 2, rgb: [1, 2, 3, 4, 5, 6]).write(bgra: &bytes, bytesPerRow: 6)
        expect(bytes, [3, 2, 1, 255, 9, 9, 6, 5, 4, 255, 9, 9])
    }

    func testImpossibleSizesAreRefused() async {
        await expectError(.unreadablePhoto, "no pixels") { try Photo(width: 0, height: 5, rgb: []) }
        await expectError(.unreadablePhoto, "need 12 bytes") { try Photo(width: 2, height: 2, rgb: [0]) }
        await expectError(.tooLarge, "500 million") { try Photo(width: .max, height: .max, rgb: []) }
    }

    func testTheSizeOfACopy() {
        let cases = [[4032, 3024, 683, 512], [100, 80, 100, 80], [16_000, 2000, 2048, 256], [1, 9000, 1, 2048]]
        for sides in cases {
            let size = PhotoCopy.size(width: sides[0], height: sides[1])
            expect([size.width, size.height], Array(sides[2...]))
        }
        expect(PhotoCopy.decodedSide(width: 16_320, height: 12_240), 1366)
        expect(PhotoCopy.decodedSide(width: 683, height: 512), 683)
    }

    func testACopyHoldsNoMetadata() throws {
        let (photo, secret) = (Paint.red.photo(), Data("home".utf8))
        XCTAssertNotNil(PNGCodec().png(photo).range(of: secret))
        let copy = try PhotoCopy(photo, codec: PNGCodec())
        XCTAssertNil(copy.data.range(of: secret))
        expect(try PNGCodec().decode(copy.data), photo)

        let profile = try Profile(contentsOf: fixtureProfile)
        let jpeg = Data(profile.objects[0].photos[2].data)
        let exif: Data = Data([0xFF, 0xD8, 0xFF, 0xE1, 0, 6]) + secret
        expect(try ImageFile(exif + jpeg.dropFirst(2)).withoutMetadata, jpeg)
    }
}
