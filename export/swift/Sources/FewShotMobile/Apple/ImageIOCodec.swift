#if canImport(ImageIO)
    import CoreGraphics
    import Foundation
    import ImageIO

    struct ImageIOCodec: ImageCodec {
        func decode(_ data: Data) throws -> Photo {
            try autoreleasepool { () throws -> Photo in
                let unreadable = FewShotError(.unreadablePhoto, "This is not a picture, or it is damaged.")
                guard let source = CGImageSourceCreateWithData(data as CFData, nil) else { throw unreadable }
                // Image I/O develops the raw files that it knows. Any other it takes for a TIFF, and gives its preview.
                let type = CGImageSourceGetType(source) as String?
                if type == "public.tiff", UnreadFormat(data) != nil { throw unreadable }
                let index = CGImageSourceGetPrimaryImageIndex(source)
                guard let properties = CGImageSourceCopyPropertiesAtIndex(source, index, nil) as? [String: Any],
                    let width = properties[kCGImagePropertyPixelWidth as String] as? Int,
                    let height = properties[kCGImagePropertyPixelHeight as String] as? Int
                else { throw unreadable }
                try Photo.checkSize(width: width, height: height)

                let options: [String: Any] = [
                    kCGImageSourceCreateThumbnailFromImageAlways as String: true,
                    kCGImageSourceCreateThumbnailWithTransform as String: true,
                    kCGImageSourceThumbnailMaxPixelSize as String: PhotoCopy.decodedSide(width: width, height: height),
                ]
                guard let image = CGImageSourceCreateThumbnailAtIndex(source, index, options as CFDictionary) else {
                    throw unreadable
                }
                return try Photo(image)
            }
        }

        func encode(_ photo: Photo, as format: ImageFile.Format) throws -> Data {
            try autoreleasepool { () throws -> Data in
                let file = NSMutableData()
                let type: String = format == .png ? "public.png" : "public.jpeg"
                guard let image = photo.cgImage,
                    let destination = CGImageDestinationCreateWithData(file as CFMutableData, type as CFString, 1, nil)
                else { throw Malformed("there is no memory for it.") }
                let options: [String: Any] = [kCGImageDestinationLossyCompressionQuality as String: 0.92]
                CGImageDestinationAddImage(destination, image, options as CFDictionary)
                guard CGImageDestinationFinalize(destination) else { throw Malformed("it cannot be encoded.") }
                return file as Data
            }
        }
    }
#endif
