import FewShotMobile
import PhotosUI
import SwiftUI

@MainActor
struct FindView: View {
    let library: Library
    let camera: CameraStatus

    var body: some View {
        if library.objects.isEmpty {
            NothingTaught()
        } else {
            NavigationStack {
                List(library.objects) { object in
                    NavigationLink {
                        SearchView(thing: object.id, library: library, camera: camera)
                    } label: {
                        ThingRow(name: object.name, photos: object.photos)
                    }
                    .accessibilityHint(t("Guides you to it by speech, tones and taps."))
                }
                .navigationTitle(t("Find"))
            }
        }
    }
}

@MainActor
private struct SearchView: View {
    private let camera: CameraStatus
    @State private var search: Search
    @AppStorage(Setting.strictness) private var strictness = Setting.defaultStrictness

    init(thing id: String, library: Library, camera: CameraStatus) {
        self.camera = camera
        _search = State(initialValue: Search(thing: id, library: library))
    }

    var body: some View {
        VStack {
            picture
            if camera.problem == nil || search.picked.photo != nil { Caption(text: search.caption) }
            PickButtons(picked: search.picked) { item in
                await search.pick(strictness: strictness) { await item.photo() }
            }
            .buttonStyle(.bordered)
        }
        .padding()
        .task { await search.lead() }
        .navigationTitle(t("Finding %@", search.name ?? ""))
        .navigationBarTitleDisplayMode(.inline)
    }

    @ViewBuilder
    private var picture: some View {
        if let photo = search.picked.photo {
            StillPicture(photo: photo, label: t("The photo that you picked"), boxed: search.boxed)
        } else {
            CameraView(status: camera, boxed: search.boxed) {
                search.pause()
            } onFrame: { frame in
                await search.see(frame.photo, at: frame.time, strictness: strictness)
            }
        }
    }
}
