import FewShotMobile
import PhotosUI
import SwiftUI
import UIKit

/// The whole of a photo, with the things in it outlined.
@MainActor
struct StillPicture: View {
    let photo: Photo
    let label: String
    var boxed: [Seen] = []

    var body: some View {
        Image(uiImage: photo.cgImage.map { UIImage(cgImage: $0) } ?? UIImage())
            .resizable()
            .overlay { Boxes(boxed: boxed) }
            .aspectRatio(CGFloat(photo.width) / CGFloat(photo.height), contentMode: .fit)
            .accessibilityElement(children: .ignore)
            .accessibilityLabel(label)
            .accessibilityAddTraits(.isImage)
    }
}

/// The buttons that put a photo in the camera's place, and go back.
@MainActor
struct PickButtons: View {
    private let picked: PickedPhoto
    private let onPick: @MainActor (PhotosPickerItem) async -> Void
    @State private var items: [PhotosPickerItem] = []
    @State private var isPicking = false

    init(picked: PickedPhoto, onPick: @escaping @MainActor (PhotosPickerItem) async -> Void) {
        self.picked = picked
        self.onPick = onPick
    }

    var body: some View {
        HStack {
            Press(t("Pick a photo"), symbol: "photo") { isPicking = true }
            if picked.photo != nil {
                Press(t("Back to the camera"), symbol: "camera") { picked.close() }
            }
        }
        .photosPicker(isPresented: $isPicking, selection: $items, maxSelectionCount: 1, matching: .images)
        .onChange(of: items) { _, chosen in
            guard let item = chosen.first else { return }
            items = []
            Task { await onPick(item) }
        }
    }
}

extension PhotosPickerItem {
    /// Nil if it cannot be fetched or decoded.
    @MainActor
    func photo() async -> Photo? {
        let data = try? await loadTransferable(type: Data.self)
        return try? await Task.detached { try Photo(data: data ?? Data()) }.value
    }
}
