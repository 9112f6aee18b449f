#if canImport(ImageIO)
    import CoreGraphics
    import CoreVideo
    import Foundation
    import ImageIO
    import VideoToolbox

    extension Photo {
        /// Decodes any format that the system reads. A large photo is decoded at a reduced size.
        public init(data: Data) throws {
            self = try ImageIOCodec().decodeWhole(data)
        }

        public init(contentsOf url: URL) throws {
            self = try ImageIOCodec().read(url)
        }

        /// Converts to sRGB, lays transparency over white and turns the picture upright. A large one is reduced.
        public init(_ image: CGImage, orientation: CGImagePropertyOrientation = .up) throws {
            try Photo.checkSize(width: image.width, height: image.height)
            let side = PhotoCopy.decodedSide(width: image.width, height: image.height)
            let step = max(image.width, image.height) / side
            let (width, height) = (max(1, image.width / step), max(1, image.height / step))
            guard let canvas = Photo.canvas(width: width, height: height), let pixels = canvas.data else {
                throw FewShotError(.unreadablePhoto, "There is no memory for the photo.")
            }
            let frame = CGRect(x: 0, y: 0, width: width, height: height)
            canvas.interpolationQuality = .high
            canvas.setFillColor(red: 1, green: 1, blue: 1, alpha: 1)
            canvas.fill(frame)
            canvas.draw(image, in: frame)
            // The context owns the pixels.
            defer { withExtendedLifetime(canvas) {} }
            self = try Photo(
                bgra: pixels, width: width, height: height, bytesPerRow: canvas.bytesPerRow,
                orientation: Orientation(rawValue: Int(orientation.rawValue)) ?? .up)
        }

        /// Copies a camera's frame. One in `kCVPixelFormatType_32BGRA` is read directly, and is taken to be sRGB.
        public init(_ frame: CVPixelBuffer, orientation: CGImagePropertyOrientation = .up) throws {
            let unreadable = FewShotError(.unreadablePhoto, "The camera's frame cannot be read.")
            guard CVPixelBufferGetPixelFormatType(frame) == kCVPixelFormatType_32BGRA else {
                var image: CGImage?
                VTCreateCGImageFromCVPixelBuffer(frame, options: nil, imageOut: &image)
                guard let image else { throw unreadable }
                self = try Photo(image, orientation: orientation)
                return
            }
            CVPixelBufferLockBaseAddress(frame, .readOnly)
            defer { CVPixelBufferUnlockBaseAddress(frame, .readOnly) }
            guard let pixels = CVPixelBufferGetBaseAddress(frame) else { throw unreadable }
            self = try Photo(
                bgra: pixels, width: CVPixelBufferGetWidth(frame), height: CVPixelBufferGetHeight(frame),
                bytesPerRow: CVPixelBufferGetBytesPerRow(frame),
                orientation: Orientation(rawValue: Int(orientation.rawValue)) ?? .up)
        }

        /// The photo for display. Nil only if memory runs out.
        public var cgImage: CGImage? {
            guard let canvas = Photo.canvas(width: width, height: height), let pixels = canvas.data else { return nil }
            write(bgra: pixels, bytesPerRow: canvas.bytesPerRow)
            return canvas.makeImage()
        }

        /// An sRGB bitmap whose bytes are blue, green, red and one that is unused.
        private static func canvas(width: Int, height: Int) -> CGContext? {
            guard let space = CGColorSpace(name: CGColorSpace.sRGB) else { return nil }
            return CGContext(
                data: nil, width: width, height: height, bitsPerComponent: 8, bytesPerRow: 0, space: space,
                bitmapInfo: CGImageAlphaInfo.noneSkipFirst.rawValue | CGBitmapInfo.byteOrder32Little.rawValue)
        }
    }
#endif
